"""Turn an agent's networks into ONNX graphs."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from forger.agent.exported import Exported
from forger.agent.snapshot import Graph, Snapshot
from forger.agent.subagents import Group, SubAgents
from forger.errors import ForgerError, missing_extra
from forger.networks.backend import tf
from forger.networks.layers import History
from forger.networks.tensor_ops import without_bitcasts
from forger.replay.preprocess import join

with missing_extra("export"):
    import tf2onnx

OPSET, TOLERANCE = 18, 1e-4
_PROBES = 4


def to_onnx(snapshot: Snapshot) -> Snapshot:
    """The same agent with `graphs`, which are checked against TensorFlow."""
    if snapshot.members:
        return replace(snapshot, members=tuple(map(to_onnx, snapshot.members)))
    if snapshot.graphs:
        return snapshot
    with tf.device("CPU"):  # a GPU multiplies with too few bits to meet the tolerance
        subagents, graphs = SubAgents(snapshot), dict[str, Graph]()
        for group in subagents.groups:
            model = _convert(subagents, group)
            graphs |= {item: Graph(model, head) for head, item in enumerate(group)}
        exported = replace(snapshot, trunk={}, items={item: {} for item in snapshot.items}, graphs=graphs)
        _require_same_values(subagents, exported)
    return exported


def _convert(subagents: SubAgents, group: Group) -> bytes:
    parameters = [np.array(tensor) for tensor in subagents.parameters[group]]

    def step(states: Any, heads: Any, memory: Any = None) -> dict[str, Any]:
        history = None if memory is None else History(memory[:, None], tf.ones_like(memory[:, :1]))
        outputs = subagents.apply([*map(tf.constant, parameters)], states, heads, None, None, history)
        return {"q": outputs.q} | ({"state": outputs.state} if history else {})

    inputs = [
        tf.TensorSpec([None, *subagents.state_shape], tf.uint8, "states"),
        tf.TensorSpec([None], tf.int32, "heads"),
    ]
    inputs += [tf.TensorSpec([None, subagents.state_size], tf.float32, "memory")] if subagents.state_size else []
    logging.getLogger("tf2onnx").setLevel(logging.CRITICAL)  # what it can't convert is reported once, on opening
    with without_bitcasts():
        model, _ = tf2onnx.convert.from_function(
            tf.function(step, autograph=False), inputs, opset=OPSET, custom_op_handlers={"Log1p": (_log1p, [])}
        )
    return model.SerializeToString()


def _log1p(graph: Any, node: Any, _name: str, _arguments: Any) -> None:
    """ONNX has none."""
    one = graph.make_const(f"{node.name}/one", np.ones((), np.float32))
    graph.replace_inputs(node, graph.make_node("Add", [node.input[0], one.output[0]]).output)
    node.type = "Log"


def _require_same_values(subagents: SubAgents, exported: Snapshot) -> None:
    layout, rng = exported.inputs.layout, np.random.default_rng(0)
    items = [item for item in subagents.items for _ in range(_PROBES)]
    rows = len(items), exported.world.frame_stack
    parts = [
        rng.integers(part.choices or 10, size=(*rows, part.size // part.dtype.itemsize)).astype(part.dtype).view("u1")
        for part in layout.parts
    ]
    states = join(np.concatenate(parts, axis=-1).reshape(*rows, *layout.frame_shape))
    (theirs, _), (ours, _) = (one.step(items, states, [()] * len(items)) for one in (subagents, Exported(exported)))
    if not np.allclose(ours, theirs, rtol=TOLERANCE, atol=TOLERANCE):
        raise ForgerError(
            f"In ONNX this network's Q values are off by {np.abs(ours - theirs).max():.2g}, so nothing is written. "
            "If it has a network.trunk, use only layers that tf2onnx supports."
        )
