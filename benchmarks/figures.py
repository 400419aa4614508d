"""Measure the manual's tables, all or by name: `make figures ARGS="suite ablation"`. `ARGS=--list` shows them.

Each one's output goes to runs/figures/NAME.txt, under its commands, its commit and its processor. A table that has
its file is skipped, and a stopped one goes on, so delete runs/figures to measure afresh.
"""

import argparse
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

from timing import machine

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "runs" / "figures"
ONE_SUBTASK = (
    "chain=../../benchmarks/flat-chain.json world.rules=../../benchmarks/flat-rules.yaml world.gather_patience=1000"
)
MONTEZUMA = "source=atari/recordings world.id=ALE/MontezumaRevenge-v5"
TO_IRON = "goal=iron_pickaxe world.max_steps=6000 episodes=100"
SHORT_BUDGET = (
    "world.max_steps=4000 forge.steps=300000 forge.validations=1 forge.validation_episodes=16 evaluate.episodes=64"
)


def run(name, *keys, recipe=None):
    return " ".join([f"forger run recipe={recipe or name} run_dir={name}", *keys])


def in_stock_crafter(weights, episodes):
    return f"stock_crafter.py {weights} --episodes {episodes}"


TABLES = {
    "speed": ["make bench"],
    "quickstart": [
        run("quickstart"),
        "forger evaluate weights=quickstart/weights episodes=500 run_dir=quickstart-500",
        "forger evaluate weights=quickstart/weights episodes=500 control=strict run_dir=strict",
    ],
    "steadiness": ["steadiness.py steadiness.png"],
    "size": ["size.py size"],
    "few-demos": [
        "arms.py few-demos few-demos --seeds 0 1 2 --items iron_pickaxe diamond",
        f"arms.py few-demos one-subtask --seeds 0 1 2 --items diamond --only chain --keys {ONE_SUBTASK}",
    ],
    "forgetting": ["forgetting.py forgetting"],
    "paper": [
        run("forger-paper"),
        "forger evaluate weights=forger-paper/pretrained/weights episodes=100 run_dir=forger-paper/pretrained",
        "forger evaluate weights=forger-paper/forging/last episodes=100 run_dir=forger-paper/forging",
    ],
    "atari": ["atari.py atari"],
    "pitfall": [run("pitfall", "source=atari/recordings world.id=ALE/Pitfall-v5 forge.minutes=31", recipe="atari")],
    "montezuma": [run("montezuma", MONTEZUMA, recipe="atari")],
    "montezuma-arms": [f"arms.py atari montezuma-arms --seeds 0 1 2 --keys {MONTEZUMA} {SHORT_BUDGET}"],
    "luanti-diamond": [
        run("luanti-diamond"),
        f"forger evaluate weights=luanti-diamond/uncorrected/weights {TO_IRON} run_dir=luanti-clone",
        f"forger evaluate weights=luanti-diamond/weights {TO_IRON} run_dir=luanti-corrected",
    ],
    "luanti-treechop": [run("luanti-treechop")],
    "luanti-world": ["luanti.py"],
    "suite": [
        "suite.py suite --only KeyCorridor --seeds 0 1 2",
        "suite.py suite --only Memory --seeds 0 1 2",
        "suite.py suite",
    ],
    "forged-suite": [
        "suite.py forged-suite --only KeyCorridor UnlockPickup --seeds 0 1 2 --demonstrations 5 --forge 50000"
    ],
    "controls": ["pip install --quiet box2d vizdoom", "controls.py controls"],
    "corrections": [
        "pip install --quiet box2d",
        "corrections.py corrections --only Pendulum LunarLander",
        "corrections.py corrections --only Crafter --episodes 200",
        "corrections.py corrections --only KeyCorridor --seeds 10 --episodes 96",
    ],
    "orders": ["orders.py orders --seeds 0 1 2"],
    "ablation": ["make .venv-peers/.installed", "ablation.py suite"],
    "pixels": [
        run("pixels"),
        in_stock_crafter("pixels/weights", 500),
        run("pixels-plain", "demos=pixels/demos.h5"),
        in_stock_crafter("pixels-plain/weights", 500),
    ],
    "diamond": [run("diamond"), run("diamond-flat", "flat=true demos=diamond/demos.h5", recipe="diamond")],
    "goals": [
        f"forger evaluate weights=crafter-pretrained goal={goal} episodes=200 run_dir=goal-{goal.split(':')[0]}"
        for goal in ("iron:3", "stone:9", "furnace")
    ],
    "forging": [run("quickstart"), "forging.py quickstart forging"],
}


def output_of(line):
    program, *arguments = shlex.split(line)
    modules = {name: [sys.executable, "-m", name] for name in ("forger", "pip")}
    starts = modules | {"make": ["make", "--silent", "-C", ROOT]}
    command = [*starts.get(program, [sys.executable, ROOT / "benchmarks" / program]), *arguments]
    started = time.monotonic()
    done = subprocess.run(
        command, cwd=FOLDER, stdout=subprocess.PIPE, text=True, env=os.environ | {"MAKEFLAGS": "", "ARGS": ""}
    )
    if done.returncode:
        raise SystemExit(f"{done.stdout}\n'{line}' failed in {FOLDER}.")
    return f"$ {line}\n{done.stdout}[{time.monotonic() - started:.0f} s]\n"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--list", action="store_true")
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in TABLES]:
        parser.error(f"there is no table {unknown[0]}. Choose from: {', '.join(TABLES)}")

    commit = subprocess.run(["git", "describe", "--always", "--dirty"], cwd=ROOT, capture_output=True, text=True).stdout
    for name in args.names or TABLES:
        file = FOLDER / f"{name}.txt"
        if not (args.list or file.exists()):
            FOLDER.mkdir(parents=True, exist_ok=True)
            file.write_text("\n".join([f"Commit {commit.strip()}, on {machine()}", *map(output_of, TABLES[name])]))
        print(f"== {name}", *(TABLES[name] if args.list else [file.read_text()]), sep="\n", flush=True)
