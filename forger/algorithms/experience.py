"""From a rollout to what replay keeps. Actors run this, so it imports no learner."""

from collections.abc import Mapping

import numpy as np

from forger.algorithms.objectives.protocol import OnlineObjective
from forger.algorithms.rewards import PseudoReward
from forger.replay.agent_buffers import Experience
from forger.replay.preprocess import Preprocessing
from forger.replay.transitions import make_transitions
from forger.rollout.collect import OptionRollout


def to_experience(
    objective: OnlineObjective, paying: Mapping[str, PseudoReward], preprocessing: Preprocessing, rollout: OptionRollout
) -> Experience:
    """An item that has no pseudo-reward is paid what the world pays."""
    per_frame, reward, learner = np.array(rollout.rewards[1:]), paying.get(rollout.item), objective.learner
    if reward:
        names = {rollout.item, *reward.guarded}
        levels = {name: np.array([held.get(name, 0) for held in rollout.inventories]) for name in names}
        per_frame = reward.pay(levels, rollout.most_held)
    rewards = np.add.reduceat(per_frame, np.arange(0, len(per_frame), preprocessing.skip))
    moves, per_choice = np.array([choice.move for choice in rollout.choices]), Preprocessing(1, preprocessing.stack)
    transitions = make_transitions(
        moves, rewards, rollout.last_q is None, per_choice, learner.gamma, learner.n_step, objective.columns
    )
    memory = np.zeros((len(moves), max(len(choice.memory) for choice in rollout.choices)), np.float16)
    for row, choice in zip(memory, rollout.choices if memory.size else (), strict=False):
        row[: len(choice.memory)] = choice.memory  # an episode's first is empty
    scale = reward.scale if reward else 1.0
    experience = Experience(rollout.item, np.stack(rollout.frames), transitions, scale, memory)
    objective.annotate(experience, rollout, rewards)
    return experience
