"""Time cases in a process of their own, in turns with other processes, so that a machine's moods hit all alike."""

import contextlib
import json
import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np

TURN_SECONDS = 0.5
_MARK = "timing:"
# What forger asks of glibc for itself, the peers get too.
_HEAP = {"MALLOC_MMAP_THRESHOLD_": str(32 * 2**20), "MALLOC_TRIM_THRESHOLD_": str(512 * 2**20)}


def serve(cases: Mapping[str, Callable[[], Callable[[], object]]]) -> None:
    """For each name on stdin, repeat that case for one turn and print its mean seconds. A case is set up once."""
    ready = {}
    for name in map(str.strip, sys.stdin):
        if name not in ready:
            ready[name] = cases[name]()
            for _ in range(5):
                ready[name]()
        ready[name]()
        started, calls = time.perf_counter(), 0
        while (seconds := time.perf_counter() - started) < TURN_SECONDS:
            ready[name]()
            calls += 1
        print(_MARK, json.dumps(seconds / calls), flush=True)


@contextlib.contextmanager
def server(*command: str) -> Iterator[Callable[[str], float]]:
    """Start a script that calls `serve`, and yield a function that gives one of its cases a turn."""
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=_HEAP | os.environ
    ) as process:

        def turn(name: str) -> float:
            print(name, file=process.stdin, flush=True)
            for line in process.stdout:
                if line.startswith(_MARK):
                    time.sleep(0.15)  # its threads spin for a moment before they rest
                    return json.loads(line.removeprefix(_MARK))
            raise SystemExit(f"{command[1]} failed on {name}.")

        yield turn


def in_turns(cases: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, np.ndarray]:
    """Each case's seconds, round by round."""
    turns = [{name: case() for name, case in cases.items()} for _ in range(rounds)]
    return {name: np.array([one[name] for one in turns]) for name in cases}


def machine() -> str:
    """A virtual processor's name often says little, so its family and model go with it."""
    facts = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    name = facts.get("model name", platform.machine())
    cores = len(os.sched_getaffinity(0))
    return f"{cores} of the cores of {name} (family {facts.get('cpu family')}, model {facts.get('model')})"
