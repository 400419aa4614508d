"""A user's own term: `learner.extra_loss`."""

from forger.algorithms.objectives.protocol import Losses, Objective, Values
from forger.io.plugins import blaming, resolve
from forger.replay.sampler import Batch

_KEY = "learner.extra_loss"


class ExtraLoss(Objective):
    def add_to(self, losses: Losses, values: Values, batch: Batch) -> None:
        from forger.networks.backend import tf

        function = resolve(_KEY, self.learner.extra_loss)
        with blaming(_KEY, self.learner.extra_loss):
            term = tf.cast(function(batch, values.outputs), tf.float32)
            if term.shape.rank > 1:
                raise ValueError(f"it must give one number, or one for each row, and not the shape {term.shape}")
        losses.total += (mean := tf.reduce_mean(term))
        losses.log("extra_loss", tf.fill(tf.shape(batch.weights), mean))
