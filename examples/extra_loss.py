"""A loss term of your own: learner.extra_loss=examples/extra_loss.py:conservative"""

import tensorflow as tf


def conservative(batch, outputs):
    """CQL's penalty (Kumar et al., 2020) on demonstrations: it lowers the Q of the actions that weren't taken."""
    taken = tf.gather(outputs.q, batch.actions, batch_dims=1)
    return 0.1 * batch.expert * (tf.reduce_logsumexp(outputs.q, axis=1) - taken)
