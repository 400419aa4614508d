"""Play the episodes of an evaluation on workers, from a checkpoint if there is one."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from forger.agent.snapshot import Snapshot
from forger.config.sections import WorkerSettings
from forger.io import console
from forger.io.checkpoint import Checkpoint
from forger.rollout.actor import Actor, split_seeds, start_actors
from forger.rollout.failures import LOST, Lost, play_each
from forger.rollout.outcome import Clip, Outcome, WithClip, best_and_worst
from forger.worlds import world_kind


def play_episodes(
    snapshot: Snapshot, seeds: Sequence[int], settings: WorkerSettings, checkpoint: Checkpoint
) -> tuple[list[Outcome], list[WithClip]]:
    """Every episode's outcome, and the clips of the best and the worst. A lost episode counts as a failure."""
    outcomes: list[Outcome] = []
    kept: list[WithClip] = []

    def state() -> dict[str, Any]:
        return {"outcomes": [*map(asdict, outcomes)], "clips": [(asdict(o), clip.state()) for o, clip in kept]}

    def resume(state: Mapping[str, Any]) -> None:
        outcomes[:] = map(Outcome.from_dict, state["outcomes"])
        kept[:] = [(Outcome.from_dict(outcome), Clip.from_state(clip)) for outcome, clip in state["clips"]]

    checkpoint.restore(resume)
    jobs = split_seeds(seeds[len(outcomes) :], snapshot.world)
    last_of_a_job = {job[-1] for job in jobs}
    with (
        start_actors(settings, snapshot, len(jobs)) as workers,
        console.progress("Evaluating", len(seeds) - len(outcomes)) as advance,
    ):
        for episode in play_each(workers, Actor.evaluate, jobs, streak=[] if kept else None):
            if isinstance(episode, Lost):
                outcomes.append(Outcome(episode.seed, ending=LOST))
            else:
                outcome, clip = episode
                outcomes.append(outcome)
                if clip:
                    kept = best_and_worst([*kept, (outcome, clip)], snapshot)
            if outcomes[-1].seed in last_of_a_job:  # a resumed run must play the same worlds side by side
                checkpoint.save_if_due(state)
            advance()
        if world_kind(snapshot.world).start_drawn:
            clips = workers.map(Actor.render, [(o.seed, clip) for o, clip in kept], if_lost=lambda episode: episode[1])
            kept = [(outcome, clip) for (outcome, _), clip in zip(kept, clips, strict=True)]
    return outcomes, kept
