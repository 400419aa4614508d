"""A world or a worker that fails costs one episode at most. One that fails every time stops the run."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from typing import Any, NamedTuple, TypeVar

from forger.errors import ForgerError
from forger.io import console
from forger.rollout.episode import Episode
from forger.rollout.workers import Workers
from forger.rollout.workers.pool import TRIES
from forger.worlds.protocol import WorldLostError

R = TypeVar("R")
LOST = "world lost"
_MOST_IN_A_ROW = 5


class Lost(NamedTuple):
    """An episode that was given up, after every try."""

    seed: int
    cause: str


def retried(episode: Callable[[int], Episode[R]], seed: int) -> Episode[R | Lost]:
    for _ in range(TRIES):
        try:
            return (yield from episode(seed))
        except WorldLostError as error:
            _warn_of_retry(cause := str(error))
    return Lost(seed, cause)


@cache
def _warn_of_retry(cause: str) -> None:
    console.warn(f"The world was lost ({cause}). The episode is played again.")


def play_each(
    workers: Workers[Any],
    job: Callable[[Any, Sequence[Any]], list[R | Lost]],
    parts: Iterable[Sequence[Any]],
    all_at_once: bool = False,
    streak: list[Lost] | None = None,
) -> Iterator[R | Lost]:
    """A result for each seed of `parts`, in order. A seed may lead a tuple of all that its episode needs.

    It is an error if all are lost, unless the caller keeps the `streak` of losses from one call to the next.
    """

    def one_by_one(seeds: Sequence[Any]) -> list[R | Lost]:
        if len(seeds) == 1:
            return [Lost(seeds[0][0] if isinstance(seeds[0], tuple) else seeds[0], "its worker's process died")]
        return list(_checked(workers.map(job, [[seed] for seed in seeds], if_lost=one_by_one), [], warn=False))

    return _checked(workers.map(job, parts, all_at_once, one_by_one), streak)


def _checked(parts: Iterable[list[R | Lost]], earlier: list[Lost] | None, warn: bool = True) -> Iterator[R | Lost]:
    streak, must_play = ([], True) if earlier is None else (earlier, False)
    for result in chain.from_iterable(parts):
        if isinstance(result, Lost):
            streak.append(result)
            if len(streak) == _MOST_IN_A_ROW:
                raise _broken(streak)
            if warn:
                console.warn(f"Seed {result.seed} is given up: {result.cause}.")
        else:
            streak.clear()
            must_play = False
        yield result
    if streak and must_play:
        raise _broken(streak)


def _broken(streak: Sequence[Lost]) -> ForgerError:
    return ForgerError(
        f"The world was lost {TRIES * len(streak)} times in a row ({streak[-1].cause}). "
        "Check that the game runs, and give the same command to go on."
    )
