"""Awkward paths, files past the limits, and a short turn of the fuzzer."""

import json
import shutil
from dataclasses import asdict, replace
from pathlib import Path

import fuzz
import h5py
import hydra
import numpy as np
import pytest
import yaml
from helpers import chain_of

import forger
from forger.chains.forms import read_chain
from forger.chains.rules import NO_RULES, load_rules
from forger.cli import main
from forger.commands.settings.schemas import PretrainSettings, RunSettings
from forger.config.compose import compose
from forger.config.overrides import parse_overrides
from forger.errors import ForgerError
from forger.io.documents import read_document, to_yaml
from forger.io.files import packaged

AWKWARD = '~my run=1, +é\'s "[a]" {b} (c) ${d} #?*'


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_an_awkward_path_works_in_every_key(tiny_run):
    Path(AWKWARD).mkdir()
    demos, chain, rules = (f"{AWKWARD}/{AWKWARD}.{suffix}" for suffix in ("h5", "json", "yaml"))
    shutil.copy(tiny_run / "demos.h5", demos)
    shutil.copy(packaged("chain_files") / "rules" / "crafter.yaml", rules)
    for line in (
        ["record", f"demos={demos}", "episodes=1", "seed=1", "goal=wood"],
        ["extract", f"demos={demos}", f"chain={chain}", "goal=stone_pickaxe", f"world.rules={rules}"],
        ["check", f"chain={chain}", "--multirun"],
        ["pretrain", f"demos={demos}", f"chain={chain}", f"run_dir={AWKWARD}", "updates=1", "learner.batch_size=32"],
        ["evaluate", f"weights={AWKWARD}/weights", f"run_dir={AWKWARD}", "episodes=1", "world.max_steps=2"],
        ["inspect", f"source={AWKWARD}"],
        ["inspect", f"source={demos}", f"sheet={AWKWARD}.png"],
    ):
        assert main(line) == 0, line
    assert len(forger.read_demos(demos)) == 6 and Path(AWKWARD, "report.html").exists()


@pytest.mark.parametrize("text", [AWKWARD, "maps/a,b.txt", "a/${b}", "data/é [1].txt"])
def test_a_path_reaches_a_users_world_as_typed(text, capsys):
    assert main(["record", "world=custom", f"world.arguments.map={text}", "--cfg", "job"]) == 0
    assert yaml.safe_load(capsys.readouterr().out)["world"]["arguments"] == {"map": text}


def test_letter_case_in_rules_and_in_a_chain_with_no_rules():
    text = (packaged("chain_files") / "rules" / "crafter.yaml").read_text()
    Path("rules.yaml").write_text(text.replace("wood", "Wood").replace("{stone", "{STONE").replace("drink", "Drink"))
    assert load_rules("crafter", "rules.yaml") == load_rules("crafter")
    Path("chain.json").write_text('["COIN:2"]')
    assert read_chain("chain.json", NO_RULES, {"Coin"}) == chain_of("Coin:2", NO_RULES)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(20)), "500,000 values"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(40)), "32 levels"),
        ("&a [*a]", "32 levels"),
        ("{" * 10**6, "nesting"),
        ("#" * (17 * 2**20), "over 16 MiB"),
        ("gather: {wood: {}}\ngoal: wood\ngather: {}", "line 3: the key 'gather' is there twice"),
    ],
    ids=lambda value: value[:20],
)
def test_a_document_past_the_limits_is_refused_unbuilt(text, message):
    Path("file").write_text(text)
    with pytest.raises(ForgerError, match=message):
        read_document(Path("file"))


@pytest.mark.parametrize(
    ("name", "how", "message"),
    [
        ("actions", {"shape": (10**12,), "dtype": "i4", "chunks": (9,)}, "unpacks to over"),
        ("rewards", {"shape": (9,), "dtype": "f4", "external": "elsewhere"}, "kept in another file"),
        ("images", {"shape": (3, 10**5, 10**5, 3), "dtype": "u1", "chunks": True}, r"shape \(3, 100000"),
    ],
)
def test_a_store_that_declares_too_much_is_refused(name, how, message):
    shutil.copy(Path(__file__).parent / "formats" / "v1" / "demos.h5", "demos.h5")
    with h5py.File("demos.h5", "a") as file:
        del file[f"episodes/000000/{name}"]
        file.create_dataset(f"episodes/000000/{name}", **how)
    with pytest.raises(ForgerError, match=message):
        forger.read_demos("demos.h5")[0]


@pytest.mark.parametrize(
    ("section", "change", "message"),
    [
        ("network", {"hidden": 10**9}, "hidden=1000000000 is out of range"),
        ("control", {"temperature": "warm"}, "is damaged"),
        ("world", {"rules": "/etc/rules.yaml"}, "is damaged"),
        ("preprocessing", {"frame_shape": [32, 32, 3]}, r"shape \[32, 32, 3\], but crafter has \[64, 64, 3\]"),
    ],
)
def test_a_manifest_is_held_to_the_limits(section, change, message):
    path = shutil.copytree(Path(__file__).parent / "formats" / "v1" / "weights", Path("weights")) / "manifest.json"
    manifest = json.loads(path.read_text())
    path.write_text(json.dumps(manifest | {section: manifest[section] | change}))
    with pytest.raises(ForgerError, match=message):
        forger.load("weights")


@pytest.mark.parametrize(("target", "cases"), [(fuzz.Documents, 300), (fuzz.Importers, 60)])
def test_damaged_files_give_a_result_or_a_clear_error(target, cases):
    outcomes, faults = fuzz.fuzz(target, range(cases))
    assert not faults and outcomes["result"] and outcomes["clear error"]


def test_a_runs_config_gives_the_same_settings_and_yields_to_a_chosen_group():
    arguments = {"map": Path("a/${seed}"), "sizes": (1, np.int64(2)), "code": "1e3", "rate": 1e-9, "all": ["???"]}
    keys = {"world": "custom", "world.arguments": arguments, "logger": "wandb", "learner": "paper", "seed": np.int64(3)}
    with hydra.initialize(version_base=None):  # a caller's own
        first = compose(RunSettings, keys | {"world.max_steps": 77}).settings
    assert first.world.arguments == arguments | {"map": "a/${seed}", "sizes": [1, 2]}
    Path("config.yaml").write_text(to_yaml(asdict(first)))
    assert compose(RunSettings, {"recipe": "config.yaml"}).settings == replace(first, recipe="config.yaml")
    other = compose(
        RunSettings, {"recipe": "config.yaml", "world": "custom", "logger": "none", "learner": "default"}
    ).settings
    assert (other.world.max_steps, other.logger.name, other.learner.margin_loss) == (77, "none", "soft")


def test_quotes_keep_commas_together_in_a_sweep_and_a_list_of_names_stays_text():
    jobs = list(parse_overrides(PretrainSettings, ["demos='a,b.h5',c d.h5", "items=[1.10, é]"], sweep=True))
    assert jobs == [{"demos": name, "items": ["1.10", "é"]} for name in ("a,b.h5", "c d.h5")]
