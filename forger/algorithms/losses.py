"""The losses of cloning, DQfD and PPO, as pure functions of arrays, one value per row."""

from typing import Any

from forger.networks.backend import tf

_LEAST_ADVANTAGE, _MOST_IMITATION, _AVOIDANCE, _MOST_AVOIDANCE = 0.02, 5.0, 0.1, 2.0


def pick(q: Any, actions: Any) -> Any:
    return tf.reduce_sum(q * tf.one_hot(actions, q.shape[-1]), axis=-1)


def padded(values: Any, like: Any) -> Any:
    """`values` are for the first rows of a batch. The others get 0."""
    return tf.pad(values, [[0, tf.shape(like)[0] - tf.shape(values)[0]]])


def double_q_target(reward: Any, discount: Any, online_next: Any, target_next: Any) -> Any:
    """The online network chooses and the target network values. A terminal state has a discount of 0."""
    return tf.stop_gradient(reward + discount * pick(target_next, tf.argmax(online_next, axis=-1)))


def huber(error: Any, delta: float) -> Any:
    size = tf.abs(error)
    return tf.where(size < delta, error**2 / 2, delta * (size - delta / 2))


def hinge_margin(q: Any, actions: Any, margin: float) -> Any:
    """How far the demonstrated action is from leading every other by `margin`."""
    handicap = margin * (1 - tf.one_hot(actions, q.shape[-1]))
    return tf.reduce_max(q + handicap, axis=-1) - pick(q, actions)


def cloning_loss(q: Any, actions: Any, temperature: float) -> Any:
    """The cross-entropy of the demonstrated action under softmax(Q / temperature)."""
    return -pick(tf.nn.log_softmax(q / temperature), actions)


def avoidance_loss(q: Any, actions: Any, temperature: float) -> Any:
    """The cross-entropy of taking any other action: -log(1 - its probability)."""
    others = tf.nn.log_softmax(q / temperature) - 1e4 * tf.one_hot(actions, q.shape[-1])
    return -tf.reduce_logsumexp(others, axis=-1)


def in_own_units(advantages: Any, weights: Any) -> Any:
    """Over their mean size under `weights`, so that what follows suits any scale of reward."""
    size = tf.math.divide_no_nan(tf.reduce_sum(weights * tf.abs(advantages)), tf.reduce_sum(weights))
    return tf.stop_gradient(advantages / tf.maximum(size, _LEAST_ADVANTAGE))


def self_imitation_loss(q: Any, actions: Any, advantages: Any, temperature: float) -> Any:
    """Cloning, weighted by exp(advantage). A move that did far worse than usual is also avoided.

    A clone of few demonstrations is sure of some fatal moves, and never tries the others that it could imitate.
    """
    imitation = tf.minimum(tf.exp(advantages), _MOST_IMITATION)
    avoidance = tf.clip_by_value(_AVOIDANCE * (-advantages - 1), 0, _MOST_AVOIDANCE)
    return imitation * cloning_loss(q, actions, temperature) + avoidance * avoidance_loss(q, actions, temperature)


def clipped_surrogate(probability: Any, behaviour_probability: Any, advantage: Any, clip: float) -> Any:
    """PPO's objective (Schulman et al., 2017), negated. It stops pulling once a probability has moved by `clip`."""
    ratio = probability / tf.maximum(behaviour_probability, 1e-6)
    # An action that has grown likelier since it did badly is pushed back, but no harder than at three times.
    ratio *= tf.stop_gradient(3 / tf.maximum(ratio, 3))
    return -tf.minimum(ratio * advantage, tf.clip_by_value(ratio, 1 / (1 + clip), 1 + clip) * advantage)
