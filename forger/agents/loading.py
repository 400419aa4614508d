"""Open weights in either layout."""

from dataclasses import replace
from pathlib import Path

from forger.agents.original import is_original, read_original
from forger.agents.weights import MANIFEST, Weights, read_weights
from forger.chains.forms import read_chain
from forger.files import PathLike


def open_weights(folder: Path, chain: PathLike | None = None) -> Weights:
    if not (folder / MANIFEST).exists() and is_original(folder):
        return read_original(folder, chain)
    weights = read_weights(folder)
    return replace(weights, chain=read_chain(chain, weights.rules)) if chain else weights
