"""Show an agent playing live, with its subtask and its Q values."""

from forger.agent.loading import weights_to_play
from forger.commands.settings.schemas import WatchSettings
from forger.evaluation.live import show_episodes
from forger.worlds.seeds import world_seeds


def watch(settings: WatchSettings) -> None:
    weights = weights_to_play(settings.weights, settings.chain, settings.world, settings.control, settings.goal)
    show_episodes(weights, world_seeds("validation", settings.seed, settings.episodes, weights.world), settings.speed)
