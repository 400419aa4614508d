"""Other transitions that the ones in a batch vouch for."""

from collections.abc import Sequence

import numpy as np

from forger.worlds.protocol import EncoderKind


def mirror(
    states: Sequence[np.ndarray], actions: np.ndarray, free: np.ndarray, inputs: EncoderKind, rng: np.random.Generator
) -> None:
    """Apply each symmetry to a random half of the `free` rows, in place. Some `states` have only the first rows."""
    names = inputs.layout.actions
    for symmetry in inputs.mirrors:
        chosen = np.flatnonzero((rng.random(len(actions)) < 0.5) & free)
        for rows in states:
            symmetry.flip(rows, chosen[chosen < len(rows)])
        swapped = np.arange(len(names))
        one, other = map(names.index, symmetry.swap)
        swapped[[one, other]] = other, one
        actions[chosen] = swapped[actions[chosen]]
