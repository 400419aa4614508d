"""How much help each sub-agent needed, in the episodes where a teacher corrected an agent."""

from collections import Counter
from collections.abc import Iterable

from forger.algorithms.segments import cut_segments
from forger.chains.chain import Chain
from forger.chains.rules import Rules
from forger.config.sections import WorldSettings
from forger.demos.trajectory import Trajectory


def help_needed(
    demos: Iterable[Trajectory], chain: Chain, rules: Rules, world: WorldSettings
) -> list[tuple[str, int, int]]:
    """Each item with its steps, and those that a teacher took or labelled otherwise. The most helped comes first."""
    corrected, played, helped = [demo for demo in demos if demo.taught is not None], Counter[str](), Counter[str]()
    for demo, segments in zip(corrected, cut_segments(corrected, chain, rules, world), strict=True):
        is_help = (demo.imitated >= 0) & (demo.labels is None or demo.labels != demo.actions)
        for segment in segments:
            played[segment.item] += segment.end - segment.start
            helped[segment.item] += int(is_help[segment.start : segment.end].sum())
    return sorted(((item, steps, helped[item]) for item, steps in (+played).items()), key=lambda row: -row[2])
