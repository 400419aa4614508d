"""The objective and its gradient in a network's outputs: all that TensorFlow does in an update on the CPU's kernels."""

from typing import Any

import numpy as np

from forger.agent.subagents import SubAgents
from forger.algorithms.learner.graph_step import Report, batch_signature
from forger.algorithms.objectives.protocol import Values
from forger.algorithms.objectives.table import Loss
from forger.networks.backend import tf
from forger.networks.compiled import Compiled
from forger.networks.layers import Outputs
from forger.replay.sampler import Batch
from forger.replay.sequences import sequence_length


class LossGraph:
    """`widths` has the columns of each of the outputs that it is given, and None for the others."""

    def __init__(self, subagents: SubAgents, loss: Loss, widths: Outputs) -> None:
        self._subagents, self._loss = subagents, loss
        self._given = [name for name, width in widths._asdict().items() if width]
        outputs = [tf.TensorSpec([None, width]) for width in widths if width]
        later = tf.TensorSpec([None, None, subagents.action_count])
        signature = [later, later, outputs, batch_signature(subagents.state_shape, loss, subagents.state_size)]
        key = subagents.key, widths, subagents.state_size and sequence_length(loss.settings)
        self._graph = Compiled(self._loss_and_gradient, signature, loss.graph_key(key))
        # What no objective looks at, such as the frames, is not copied in.
        self._blanks = [
            None if is_read else tf.zeros([size or 0 for size in spec.shape], spec.dtype)
            for spec, is_read in zip(tf.nest.flatten(signature), self._graph.reads, strict=True)
        ]
        self.needs_online_later = self._blanks[0] is None

    def __call__(self, values: Values, batch: Batch) -> tuple[dict[str, np.ndarray], Report, bool]:
        """The gradient of each output that counts, the report, and whether the loss is finite."""
        outputs = [getattr(values.outputs, name) for name in self._given]
        flat = values.online_later, values.target_later, *outputs, *tf.nest.flatten(batch)
        given = (value if blank is None else blank for value, blank in zip(flat, self._blanks, strict=True))
        soundness, gradients, report = self._graph(*given)
        return {name: g.numpy() for name, g in gradients.items()}, report, bool(np.isfinite(soundness.numpy()))

    def _loss_and_gradient(self, online_later: Any, target_later: Any, given: list[Any], batch: Batch) -> Any:
        named = dict(zip(self._given, given, strict=True))
        with tf.GradientTape() as tape:
            tape.watch(given)
            outputs = self._subagents.with_q(Outputs(None, None, None)._replace(**named))
            losses = self._loss(Values(outputs, online_later, target_later), batch)
        gradients = tape.gradient(losses.total, named)
        dense = {name: tf.convert_to_tensor(g) for name, g in gradients.items() if g is not None}
        return losses.total + tf.reduce_sum(outputs.q), dense, Report.of(losses, batch)
