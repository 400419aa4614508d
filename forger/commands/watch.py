"""Show an agent playing live, with its subtask and its Q values."""

from forger.agent.loading import snapshot_to_play
from forger.commands.settings.schemas import WatchSettings
from forger.evaluation.live import show_episodes
from forger.worlds.seeds import world_seeds


def watch(settings: WatchSettings) -> None:
    snapshot = snapshot_to_play(settings.weights, settings.chain, settings.world, settings.control, settings.goal)
    show_episodes(snapshot, world_seeds("validation", settings.seed, settings.episodes, snapshot.world), settings.speed)
