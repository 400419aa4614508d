"""The quick start's time and score beside an earlier commit's, first with nothing compiled and then again.

python benchmarks/quick_start.py 40fe931 runs/quickstart-time
"""

import os
import re
import shutil
import subprocess
import sys
import time
import tomllib
from importlib import metadata
from pathlib import Path

from rates import evaluated, print_table, with_interval

ROOT, EPISODES = Path(__file__).parents[1], 500
# Where an install puts each folder of a checkout.
PACKAGES = {"forger": "forger", "conf": "forger/conf", "chains": "forger/chain_files", "pretrain": "forger/recipes"}


def unpacked(commit, folder):
    for name, place in PACKAGES.items():
        (folder / place).mkdir(parents=True)
        archive = subprocess.run(["git", "archive", f"{commit}:{name}"], cwd=ROOT, check=True, capture_output=True)
        subprocess.run(["tar", "-x", "-C", folder / place], input=archive.stdout, check=True)
    needs = tomllib.loads(subprocess.check_output(["git", "show", f"{commit}:pyproject.toml"], cwd=ROOT, text=True))
    names = {re.split(r"[^\w-]", line)[0].lower() for line in needs["project"]["dependencies"]}
    if missing := names - {one.name.lower() for one in metadata.distributions()}:
        subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "--target", folder, *missing], check=True)
    return folder


def seconds_for_a_run(source):
    shutil.rmtree(source / "runs", ignore_errors=True)
    started, caches = time.perf_counter(), {"NUMBA_CACHE_DIR": str(source.resolve() / "compiled")}
    subprocess.run([sys.executable, "-m", "forger", "run"], cwd=source, check=True, env=os.environ | caches)
    return f"{time.perf_counter() - started:.0f} s"


if __name__ == "__main__":
    folder = Path(sys.argv[2])
    for commit in (commits := (sys.argv[1], "HEAD")):
        shutil.rmtree(folder / commit, ignore_errors=True)
    rows = {unpacked(commit, folder / commit): [commit] for commit in commits}
    for source in [*rows] * 2:
        rows[source].append(seconds_for_a_run(source))
    for source, row in rows.items():
        items = evaluated(source / "runs/quickstart/weights", source / "scored", EPISODES)["items"]
        row += [with_interval(items[item]) for item in ("iron_pickaxe", "diamond")]
    print_table(["Commit", "First run", "Second run", "Iron pickaxe", "Diamond"], *rows.values())
