"""Run the examples in README.md and docs/, cut down to a tiny size."""

import itertools
import json
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import forger
from forger.cli import main
from forger.commands.table import COMMANDS
from forger.config.compose import compose
from forger.config.overrides import parse_overrides
from forger.evaluation.window import Window

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These need a 3-D game, a download or an hour, so only their keys are checked.
NOT_RUN = {"atari.md", "luanti.md", "minerl.md", "results.md", "from-forger.md"}
SETTING_UP = {"make", "mmdebstrap", "export", "buildah", ".venv/bin/python"}  # installs, images and benchmarks
PLAY = "workers=1 world.max_steps=20 episodes=1"
FORGE = "steps=60 validations=1 validation_episodes=1 online.round=2 online.start=5 online.updates_per_step=0.05"
SMALL = {
    "record": "episodes=4 workers=1",
    "pretrain": "updates=5",
    "forge": f"{FORGE} world.max_steps=20",
    "evaluate": PLAY,
    "watch": "episodes=1 speed=1000 world.max_steps=3",
    "run": "record.episodes=4 pretrain.updates=5 evaluate.episodes=1 workers=1",
}


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_on_a_page_has_real_keys_and_every_link_a_target(page):
    text = page.read_text()
    for name, keys in re.findall(r"(?:^|`|-a )forger (\w+)((?: [\w.]+=[^\s`]+| --multirun)+)", text, re.MULTILINE):
        arguments = [word for word in shlex.split(keys) if word != "--multirun" and "examples/" not in word]
        for job in parse_overrides(COMMANDS[name].schema, arguments, sweep="--multirun" in keys):
            compose(COMMANDS[name].schema, job)
    for target, section in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / (target or page.name)
        assert linked.exists()
        if section:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert section in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", [p for p in PAGES if p.name not in NOT_RUN and blocks(p)], ids=lambda page: page.name)
def test_a_pages_examples_run_in_order(page, tiny_run, tmp_path, monkeypatch, no_screen):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    shutil.copytree(tiny_run, "runs/quickstart")
    shutil.copytree(ROOT / "examples", "examples")
    monkeypatch.syspath_prepend("examples")
    keys = itertools.cycle("ad")
    monkeypatch.setattr(Window, "next_key", lambda *_: [next(keys)])
    run, small = forger.run, {"record": {"episodes": 4}, "pretrain": {"updates": 5}, "evaluate": {"episodes": 1}}
    monkeypatch.setattr(forger, "run", lambda **keys: run(**keys | small, workers=1))
    pretrain = forger.pretrain
    monkeypatch.setattr(forger, "pretrain", lambda **keys: pretrain(**keys | {"updates": 5}))
    for language, code in blocks(page):
        if language == "python":
            exec(code, {})
            continue
        for line in filter(None, (shlex.split(line, comments=True) for line in code.splitlines())):
            if line[0] == "forger" and "player=human" in line:
                assert main([*line[1:], "episodes=2", "speed=500", "world.max_steps=5"]) == 0, line
            elif line[0] == "forger" and line[1] == "evaluate" and any(word.startswith("demos=") for word in line):
                assert main(line[1:]) == 0, line
            elif line[0] == "forger":
                assert main([*line[1:], *SMALL.get(line[1], "").split()]) == 0, line
            elif line[0] == "python":
                runpy.run_path(line[1], run_name="__main__")
            else:
                assert line[0] in SETTING_UP, f"{line} is not run"


def test_contributings_additions_work_and_touch_only_their_own_files(tmp_path):
    places = {"forger": "forger", "conf": "forger/conf", "chains": "forger/chain_files", "pretrain": "forger/recipes"}
    for folder, place in places.items():
        shutil.copytree(ROOT / folder, tmp_path / place, ignore=shutil.ignore_patterns("weights", "*.nb?"))
    for folder, name, text in re.findall(
        r"^```\w+\n# (\w+)/(\S+)\n(.*?)^```", (ROOT / "CONTRIBUTING.md").read_text(), re.M | re.S
    ):
        file = tmp_path / places[folder] / name
        file.parent.mkdir(exist_ok=True)
        file.write_text((file.read_text() if file.exists() else "") + text)
    keys = f"world=well network=linear online=monte_carlo online.return_weight=2 {SMALL['run']} run_dir=run"
    forge = "forge.steps=60 forge.validation_episodes=1 online.start=2 online.updates_per_step=0.2 online.batch_size=8"
    forge += " online.schedule=constant"  # or its one round would be learned from demonstrations alone
    subprocess.run([sys.executable, "-m", "forger", "run", *f"{keys} {forge}".split()], cwd=tmp_path, check=True)
    manifest = json.loads((tmp_path / "run/weights/manifest.json").read_text())
    assert (manifest["network"]["name"], manifest["chain"]) == ("linear", ["water:1"])
    assert any("return_loss" in point for point in manifest["training"]["forge"]["water"])
