"""Other transitions that the ones in a batch vouch for: mirrored, and shifted."""

from collections.abc import Sequence

import numpy as np

from forger.config.training import UpdateSettings
from forger.worlds.protocol import EncoderKind, pixels_of


def draw_variants(count: int, inputs: EncoderKind, settings: UpdateSettings, rng: np.random.Generator) -> np.ndarray:
    """A row for each: 1 for each symmetry that applies, and then a shift down and across. Zeros change nothing."""
    variants = np.zeros((count, len(inputs.mirrors) + 2), int)
    for column in range(len(inputs.mirrors) if settings.mirror else 0):
        variants[:, column] = rng.random(count) < 0.5
    if settings.shift:
        variants[:, -2:] = rng.integers(-settings.shift, settings.shift + 1, (count, 2))
    return variants


def augment(
    states: Sequence[np.ndarray], actions: Sequence[np.ndarray], variants: np.ndarray, inputs: EncoderKind
) -> None:
    """In place. Some `states` have only the first rows."""
    names = inputs.layout.actions
    for symmetry, applies in zip(inputs.mirrors, variants.T, strict=False):
        chosen = np.flatnonzero(applies)
        for rows in states:
            symmetry.flip(rows, chosen[chosen < len(rows)])
        swapped = np.arange(len(names))
        pairs = np.array([*map(names.index, symmetry.swap)]).reshape(-1, 2)
        swapped[pairs] = pairs[:, ::-1]
        for column in actions:
            column[chosen] = swapped[column[chosen]]
    if variants[:, -2:].any():
        for part, span in inputs.layout.spans():
            for rows in states if part.is_grid and not part.choices else ():
                _shift(pixels_of(rows, (span, part.shape[:2])), variants[: len(rows), -2:])


def _shift(pictures: np.ndarray, shifts: np.ndarray) -> None:
    """The edge that is left behind repeats."""
    for axis, by in enumerate(shifts.T, 1):
        for pixels in set(by.tolist()) - {0}:
            sources = np.clip(np.arange(pictures.shape[axis]) - pixels, 0, pictures.shape[axis] - 1)
            pictures[by == pixels] = pictures[by == pixels].take(sources, axis)
