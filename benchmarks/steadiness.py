"""Plot the time of an update and the resident memory over 50,000 updates of `forger pretrain`. Linux only.

python benchmarks/steadiness.py docs/steadiness.png

The network is tiny, so that anything that grows beside it shows.
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import forger
from forger.algorithms import pretrain
from forger.io import process

UPDATES, WINDOW = 50_000, 500
YARDSTICK = np.ones((64, 64), np.float32)
train, points = pretrain.imitate, []


def watched_train(*arguments):
    """A shared machine's speed drifts, so a fixed piece of work is timed beside each update."""
    times, last = [], time.perf_counter()
    for number, logged in enumerate(train(*arguments), 1):
        yield logged
        ended = time.perf_counter()
        for _ in range(20):
            np.sqrt(YARDSTICK)
        times.append((ended - last, (last := time.perf_counter()) - ended))
        if number % WINDOW == 0:
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            points.append((number, *1000 * np.median(times, axis=0), pages * resource.getpagesize() / 2**20))
            times.clear()


if __name__ == "__main__":
    process.take_over()  # as the command line does
    pretrain.imitate = watched_train
    with tempfile.TemporaryDirectory() as folder:
        demos = forger.record(episodes=30, goal="stone_pickaxe", demos=f"{folder}/demos.h5", workers=1)
        forger.extract(demos=demos, goal="stone_pickaxe", chain=f"{folder}/chain.json")
        small = {"network": {"name": "general", "channels": 4, "hidden": 16}, "tune": []}
        small["learner"] = {"batch_size": 4, "held_out": 0}  # or it would stop early
        forger.pretrain(demos=demos, chain=f"{folder}/chain.json", updates=UPDATES, run_dir=folder, **small)
    updates, milliseconds, yardstick, memory = np.array(points).T
    figure = Figure((8, 2.6), layout="constrained")
    left, right = figure.subplots(1, 2, subplot_kw={"xlabel": "update"})
    left.plot(updates, milliseconds, label="an update")
    left.plot(updates, yardstick * np.median(milliseconds / yardstick), ":", label="fixed work, scaled")
    left.set(title="Milliseconds", ylim=(0, 1.5 * milliseconds.max()))
    left.legend(frameon=False, ncols=2)
    right.plot(updates, memory)
    right.set(title="Resident MiB", ylim=(0, 1.3 * memory.max()))
    figure.savefig(sys.argv[1], dpi=90)
    for row in (points[0], points[-1]):
        print("Update {:,}: {:.2f} ms, fixed work {:.3f} ms, {:.0f} MiB".format(*row))
