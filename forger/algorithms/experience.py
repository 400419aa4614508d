"""From an option rollout, recorded or played, to what replay keeps. Actors run this, so it imports no learner."""

from collections.abc import Mapping

import numpy as np

from forger.algorithms.objectives.protocol import OnlineObjective
from forger.algorithms.rewards import PseudoReward
from forger.chains.chain import FLAT
from forger.replay.agent_buffers import Experience
from forger.replay.preprocess import Preprocessing
from forger.replay.transitions import make_transitions
from forger.rollout.collect import OptionRollout


def to_rows(
    objective: OnlineObjective,
    paying: PseudoReward | None,
    preprocessing: Preprocessing,
    actions: np.ndarray,
    rewards: np.ndarray,
    levels: Mapping[str, np.ndarray],
    terminal: bool,
    most_held: int,
    costs: np.ndarray | float = 0.0,
) -> np.ndarray:
    """A transition for each game frame. With no pseudo-reward, it is paid the world's `rewards`, less any `costs`."""
    if paying and paying.item == FLAT:
        rewards = (rewards > 0).astype(float)
    elif paying:
        rewards = paying.pay({paying.item: np.zeros(len(actions) + 1, int), **levels}, most_held)
    learner, scale = objective.learner, paying.scale if paying else 1
    rewards = rewards - scale * costs
    rows = make_transitions(actions, rewards, terminal, preprocessing, learner.gamma, learner.n_step, objective.columns)
    if "scale" in objective.columns:
        rows["scale"] = scale
    return rows


def to_experience(
    objective: OnlineObjective,
    paying: Mapping[str, PseudoReward | None],
    preprocessing: Preprocessing,
    rollout: OptionRollout,
) -> Experience:
    """Play keeps only the frames on which an action was chosen, and the last."""
    reward, skip, rewards = paying.get(rollout.item), preprocessing.skip, np.array(rollout.rewards[1:])
    names = {rollout.item, *reward.guarded} if reward else ()
    levels = {name: np.array([held.get(name, 0) for held in rollout.inventories]) for name in names}
    moves = np.repeat([choice.move for choice in rollout.choices], skip)[: len(rewards)]
    played = moves, rewards, levels, rollout.last_q is None, rollout.most_held, -np.array(rollout.progress[1:])
    rows = to_rows(objective, reward, preprocessing, *played)[::skip].copy()
    rows["frames"] = -(-rows["frames"] // skip)
    memory = np.zeros((len(rows), max(len(choice.memory) for choice in rollout.choices)), np.float16)
    for row, choice in zip(memory, rollout.choices if memory.size else (), strict=False):
        row[: len(choice.memory)] = choice.memory  # an episode's first is empty
    experience = Experience(rollout.item, np.stack(rollout.frames), rows, reward.scale if reward else 1.0, memory)
    objective.annotate(experience, rollout, rows["rewards"][:, 0])
    return experience
