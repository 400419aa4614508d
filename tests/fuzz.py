"""Damage good files at random, and see that each outcome is a result or a clear error.

python tests/fuzz.py documents --minutes 10
python tests/fuzz.py importers --minutes 10

A case is made from its number alone, so `--first N --cases 1` repeats one.
"""

import argparse
import contextlib
import faulthandler
import io
import itertools
import json
import random
import shutil
import tempfile
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path

import h5py
import numpy as np
import yaml
from minerl_data import LAYOUTS, obtain_arrays, write_trajectory

import forger
from forger.chains.check import check_chain
from forger.chains.extract import extract_chain
from forger.chains.forms import read_chain, to_tokens
from forger.chains.routes import Played
from forger.chains.rules import load_rules
from forger.chains.sequences import read_sequences
from forger.commands.import_demos import import_demos
from forger.commands.settings.schemas import ImportSettings
from forger.errors import ForgerError
from forger.io.files import packaged

PIECES = [
    *"[]{}:,\"'-#&*!|>?\n\t\0 ",
    "&a ",
    "*a",
    "<<: ",
    "!!set ",
    "!!int ",
    "!!binary ",
    "---\n",
    "9" * 30,
    "é²",
    "\ufeff",
]
ODD_VALUES = [None, True, 0, -1, 1, 10**6, 10**30, 0.5, float("nan"), "", " ", "log", "wood:²", "a:b:c:d", [], {}, [[]]]
SLOWEST_SECONDS = 10


def damaged_bytes(content, rng):
    for _ in range(rng.choice([1, 1, 2, 8])):
        at, size = rng.randrange(len(content) + 1), rng.choice([1, 1, 4, 64])
        patch = rng.choice(
            [b"", rng.choice(PIECES).encode(), rng.randbytes(size), b"\xff" * size, content[-at:][:size]]
        )
        content = content[:at] + patch + content[at + rng.choice([0, size, len(patch), len(patch)]) :]
    return content[: rng.randrange(len(content) + 1)] if rng.random() < 0.05 else content


def damaged_data(data, rng):
    """Replace, drop, repeat or rename one part, somewhere inside."""
    if not (isinstance(data, dict | list) and data) or rng.random() < 0.1:
        is_text = isinstance(data, str) and rng.random() < 0.6
        return damaged_bytes(data.encode(), rng).decode(errors="replace") if is_text else rng.choice(ODD_VALUES)
    pairs = list(data.items() if isinstance(data, dict) else enumerate(data))
    at, other = rng.randrange(len(pairs)), rng.choice(pairs)
    key, value = pairs[at]
    edits = [[], [(key, other[1])], [(rng.choice(ODD_VALUES[:14]), value)], [other, pairs[at]]]
    pairs[at : at + 1] = rng.choice(edits) if rng.random() < 0.3 else [(key, damaged_data(value, rng))]
    return dict(pairs) if isinstance(data, dict) else [value for _, value in pairs]


def damaged_array(array, rng):
    def with_odd_value():
        copy = array.astype(rng.choice(["f8", array.dtype]))
        copy.flat[rng.randrange(copy.size)] = np.float64(rng.choice([-1, 255, 2**31, 1e300, np.nan])).astype(copy.dtype)
        return copy

    edits = [with_odd_value] * 4 + [lambda: array[:-1], lambda: array[:0], lambda: array[0], lambda: array[None]]
    edits += [lambda: array.astype(rng.choice(["?", "u1", ">i8", "u8", "f2", "c8", "S3", "U3", "O", "M8[s]"]))] * 3
    with contextlib.suppress(IndexError, OverflowError, TypeError, ValueError):
        return rng.choice(edits)()
    return array.T


class Documents:
    """Chains, sequences and rules, each taken as far as a check or an extraction."""

    def __init__(self, folder):
        self.path, shipped = folder / "case", packaged("chain_files")
        self.rules = {world: load_rules(world) for world in ("crafter", "minerl", "custom")}
        self.chains = {world: read_chain(f"{world}-diamond", self.rules[world]) for world in ("crafter", "minerl")}
        self.seeds = [("chain", "minerl", (shipped / "forger++.yaml").read_text())]
        for world, chain in self.chains.items():
            tokens = to_tokens(chain)
            self.seeds += [("chain", world, json.dumps(tokens)), ("chain", "custom", str(tokens[:1] * 2))]
            self.seeds += [("sequences", world, json.dumps({"a": {"chain": tokens}, "b": tokens[:4]}))]
            self.seeds += [("rules", world, (shipped / "rules" / f"{world}.yaml").read_text())]

    def __call__(self, rng):
        kind, world, text = rng.choice(self.seeds)
        if rng.random() < 0.5:
            self.path.write_bytes(damaged_bytes(text.encode(), rng))
        else:
            data = damaged_data(yaml.load(text, yaml.CSafeLoader), rng)
            self.path.write_text(yaml.dump(data, Dumper=yaml.CSafeDumper, sort_keys=False))
        rules = load_rules(world, str(self.path)) if kind == "rules" else self.rules[world]
        if kind != "sequences":
            check_chain(read_chain(self.path if kind == "chain" else f"{world}-diamond", rules), rules)
        if kind != "chain":
            sequences = read_sequences(self.path, rules).values() if kind == "sequences" else [self.chains[world]]
            extract_chain([*map(Played, sequences)], rules, rules.goal)


class Importers:
    """MineRL, Crafter and Minari recordings, loose or zipped. A store that comes of one must read back."""

    def __init__(self, folder):
        self.case, self.good = folder / "case", folder / "good"
        for layout in LAYOUTS:
            write_trajectory(self.good / f"minerl-{layout}" / "run", obtain_arrays(layout))
        rows = {"image": np.ones((5, 64, 64, 3), np.uint8), "action": np.arange(5), "reward": np.ones(5)}
        rows |= {f"ainventory_{item}": np.arange(5) for item in ("health", "food", "drink", "energy", "wood")}
        for name, save in (("crafter-packed", np.savez_compressed), ("crafter-plain", np.savez)):
            (self.good / name).mkdir()
            save(self.good / name / "episode.npz", **rows)
        for name in ("minari", "minari-too"):
            write_minari(self.good / name)

    def __call__(self, rng):
        shutil.rmtree(self.case, ignore_errors=True)
        source = shutil.copytree(rng.choice(sorted(self.good.iterdir())), self.case / "source")
        self.damage(rng.choice(sorted(path for path in source.rglob("*") if path.is_file())), rng)
        if rng.random() < 0.25:
            source = Path(shutil.make_archive(self.case / "packed", "zip", source))
            if rng.random() < 0.6:
                source.write_bytes(damaged_bytes(source.read_bytes(), rng))
        store = import_demos(ImportSettings(str(source), str(self.case / "demos.h5")))
        try:
            with forger.read_demos(store) as demos:
                for demo in demos:
                    assert len(demo.images[:]) == len(demo) + 1 and np.isfinite(demo.rewards).all()
                    assert all(counts.min() >= 0 for counts in demo.inventory.values())
        except ForgerError as error:
            raise AssertionError("the import wrote a store that doesn't open") from error

    def damage(self, file, rng):
        if file.suffix == ".mp4" or rng.random() < 0.4:
            file.write_bytes(damaged_bytes(file.read_bytes(), rng))
        elif file.suffix == ".json":
            file.write_text(json.dumps(damaged_data(json.loads(file.read_text()), rng)))
        elif file.suffix == ".npz":
            arrays = dict(np.load(file))
            key = rng.choice(sorted(arrays))
            arrays[key + rng.choice(["", "", "", "\0", "x"])] = damaged_array(arrays.pop(key), rng)
            np.savez(file, **arrays)
        else:
            with h5py.File(file, "a") as data, contextlib.suppress(TypeError):
                array = data.pop(key := f"episode_0/{rng.choice(sorted(set(data['episode_0']) - {'infos'}))}")[()]
                data[key] = damaged_array(array, rng)


def write_minari(folder):
    from gymnasium import spaces
    from minari.data_collector import EpisodeBuffer
    from minari.dataset.minari_storage import MinariStorage

    folder.mkdir()
    storage = MinariStorage.new(folder, spaces.Box(-1, 1, (2,)), spaces.Discrete(2))
    steps = {"actions": [0, 1], "rewards": [0.0, 1.0], "terminations": [False, True], "truncations": [False, False]}
    storage.update_episodes([EpisodeBuffer(observations=np.zeros((3, 2), "f4"), infos={}, **steps)])
    storage.update_metadata({"dataset_id": "fuzz-v0", "minari_version": "0.5.3"})


def fuzz(target, numbers, seconds=float("inf")):
    """Counts of the outcomes, and a traceback for the first case of each kind of fault."""
    outcomes, faults, end = Counter(), {}, time.process_time() + seconds
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        try_case = target(Path(folder))
        for number in itertools.takewhile(lambda _: time.process_time() < end, numbers):
            started = time.process_time()
            try:
                with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
                    try_case(random.Random(number))
                outcomes["result"] += 1
            except ForgerError:
                outcomes["clear error"] += 1
            except Exception as error:
                outcomes["fault"] += 1
                place = type(error), traceback.extract_tb(error.__traceback__)[-1][:2]
                faults.setdefault(place, f"Case {number}: {traceback.format_exc(-4)}")
            if time.process_time() - started > SLOWEST_SECONDS:
                faults["slow", number] = f"Case {number} took over {SLOWEST_SECONDS} s."
    return outcomes, list(faults.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=["documents", "importers"])
    parser.add_argument("--minutes", type=float, default=10, help="of processor time")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--cases", type=int, default=10**9)
    args = parser.parse_args()
    faulthandler.enable()
    target = Documents if args.target == "documents" else Importers
    outcomes, faults = fuzz(target, range(args.first, args.first + args.cases), 60 * args.minutes)
    print(*faults, dict(outcomes), sep="\n")
    raise SystemExit(bool(faults))
