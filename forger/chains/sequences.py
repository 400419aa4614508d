"""What one demonstration did, as subtasks in the order of its inventory gains."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from forger.chains.chain import Chain, Command, Subtask
from forger.chains.forms import parse_tokens
from forger.chains.rules import Rules
from forger.errors import ForgerError
from forger.io.documents import read_document


def gains(inventory: Mapping[str, np.ndarray], items: Iterable[str]) -> list[tuple[int, str]]:
    """Each (step, item) at which a count rose to above 0. The new count is in row step + 1."""
    return sorted(
        (int(step), item)
        for item in items
        if item in inventory
        for step in np.flatnonzero(np.diff(np.maximum(inventory[item], 0)) > 0)
    )


def sequence_of(inventory: Mapping[str, np.ndarray], commands: Iterable[tuple[int, Command]], rules: Rules) -> Chain:
    """A run of gains of one item is one subtask. It gets the commands given since the previous run's last gain."""
    commands_at = defaultdict(list)
    for step, command in commands:
        commands_at[step].append(command)
    steps: list[Subtask] = []
    start = 0
    for step, item in gains(inventory, rules.items or inventory):
        if not steps or steps[-1].item != item:
            steps.append(Subtask(item, 0))
        given = [*steps[-1].commands, *(c for t in range(start, step + 1) for c in commands_at.get(t, ()))]
        level = max(steps[-1].count, int(inventory[item][step + 1]))
        steps[-1] = replace(steps[-1], count=level, commands=tuple(dict.fromkeys(given)))
        start = step + 1
    return tuple(steps)


def read_sequences(path: Path, rules: Rules) -> dict[str, Chain]:
    """Token lists from a file: a list or mapping of them, each bare or under the key `chain`."""
    data = read_document(path)
    rows = data if isinstance(data, dict) else dict(enumerate(data, 1)) if isinstance(data, list) else {}
    sequences = {}
    for name, row in rows.items():
        tokens = row.get("chain") if isinstance(row, dict) else row
        if not isinstance(tokens, list):
            raise ForgerError(f'{path}, sequence {name}: expected a list of tokens, or {{"chain": [...]}}.')
        sequences[str(name)] = parse_tokens(tokens, rules, f"{path}, sequence {name}")[0]
    if not sequences:
        raise ForgerError(f'{path} holds no sequences. Give {{"name": {{"chain": ["log:2", ...]}}, ...}}.')
    return sequences
