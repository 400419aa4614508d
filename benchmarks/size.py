"""The general learner's memory and time on 200,000 and 2 million frames, cached and not. Linux only.

python benchmarks/size.py runs/size      # needs 35 GB of disk
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from recordings import write_crafter_recordings

from forger.io import console

UPDATES = 300


def measured(*arguments):
    """A command's seconds and its peak of resident memory in GiB."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{arguments} failed.")
    return time.perf_counter() - started, usage.ru_maxrss / 2**20


def pretrain(demos, folder):
    """`forger pretrain`, with a clock on it. In its second half, frames are dropped from the cache once read."""
    import forger
    from forger.algorithms import pretrain as loop
    from forger.io import process
    from forger.replay.frames import FrameFile

    train, read, times, cold = loop.imitate, FrameFile.read, {False: [], True: []}, False

    def forgetful_read(self, rows):
        frames = read(self, rows)
        if cold:
            os.posix_fadvise(self._file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return frames

    def timed_train(*arguments):
        nonlocal cold
        os.sync()
        last = time.perf_counter()
        for number, points in enumerate(train(*arguments)):
            times[cold].append(time.perf_counter() - last)
            yield points
            last, cold = time.perf_counter(), number >= UPDATES / 2

    process.take_over()  # as the command line does
    loop.imitate, FrameFile.read = timed_train, forgetful_read
    forger.pretrain(demos=demos, chain="crafter-diamond", network="general", tune=[], updates=UPDATES, run_dir=folder)
    Path(folder, "times.json").write_text(json.dumps([1 / np.mean(times[key][10:]) for key in (False, True)]))


def measure(folder, frames):
    frames, demos = write_crafter_recordings(folder / "recordings", frames, stretch=10), folder / "demos.h5"
    importing = measured("-m", "forger", "import", f"source={folder / 'recordings'}", f"demos={demos}")
    training = measured(
        "-c",
        "import sys; sys.path[0] = sys.argv[1]; import size; size.pretrain(*sys.argv[2:])",
        Path(__file__).parent,
        demos,
        folder,
    )
    rates = json.loads((folder / "times.json").read_text())
    shutil.rmtree(folder)
    return [frames, *importing, *training, *rates]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--frames", type=int, nargs="+", default=[200_000, 2_000_000])
    args = parser.parse_args()
    rows = [measure(args.folder / str(frames), frames) for frames in args.frames]
    console.table(
        ["Frames", "Import s", "Import GiB", "Pretrain s", "Pretrain GiB", "Updates a second", "With nothing cached"],
        [[f"{frames:,}", *(f"{value:.2f}" for value in rest)] for frames, *rest in rows],
    )
