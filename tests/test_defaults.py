"""What is picked when nothing is said, and what is said when it can't be."""

import os
import signal
import subprocess
import sys
from enum import Enum
from pathlib import Path

import numpy as np
import pytest
from own_worlds import Puppet

import forger
from forger import cli
from forger.algorithms.learner.trainer import Trainer
from forger.algorithms.settings import forging_learner
from forger.commands import doctor, pretrain
from forger.commands.table import COMMANDS
from forger.config.keys import value_of
from forger.config.overrides import parse_overrides
from forger.config.sections import WorldSettings
from forger.errors import ForgerError
from forger.worlds.own.custom import CustomWorld
from forger.worlds.own.recordings import _info

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def settings_of(line):
    name, *arguments = line.split()
    return COMMANDS[name].configure(*parse_overrides(COMMANDS[name].schema, arguments)).settings


@pytest.mark.parametrize(
    ("world", "recipe"),
    [("crafter", "quickstart"), ("luanti", "luanti-iron"), ("atari", "atari"), ("gymnasium", "general")],
)
def test_a_world_takes_its_own_recipe(world, recipe):
    assert settings_of(f"run world={world}") == settings_of(f"run world={world} recipe={recipe}")


@pytest.mark.parametrize("world", ["luanti", "minerl"])
def test_the_voxel_worlds_have_their_settings_in_every_command_but_not_under_the_papers(world):
    trained, forged = (
        settings_of(f"pretrain world={world}"),
        settings_of(f"forge weights=null world={world} online=dqfd"),
    )
    assert (trained.learner.rare_actions, trained.learner.weight_decay, trained.control.temperature) == (0.5, 0.3, 0.05)
    assert (forged.online.temperature, forging_learner(forged.learner, forged.online).learning_rate) == (0.05, 3e-4)
    assert settings_of(f"pretrain world={world} learner=paper network=minerl_dqfd").learner == (
        settings_of("pretrain learner=paper network=minerl_dqfd").learner
    )


def test_episodes_need_a_world_unless_their_store_has_one():
    episode = {"observations": np.zeros((2, 4)), "actions": [0]}
    with pytest.raises(ForgerError, match="must know its world"):
        forger.add_demos([episode])
    forger.add_demos([episode], world={"name": "gymnasium", "id": "CartPole-v1"})
    assert len(forger.read_demos(forger.add_demos([episode]))) == 2


def test_an_agent_with_a_chain_must_be_shown_the_inventory(small_run):
    agent = forger.load(small_run / "weights", trust=True)
    agent.act(np.zeros(3))
    with pytest.raises(ForgerError, match=r"act\(observation, inventory\)"):
        agent.act(np.zeros(3))


class Ending(Enum):
    TRUNCATED, WON = 1, 2


@pytest.mark.parametrize(
    ("endings", "terminal"),
    [
        (["timeout", "Timed out", "TIME_LIMIT", "truncated", "max_steps", "time's up", Ending.TRUNCATED], False),
        (["won", "fell", "overtime goal", True, Ending.WON], True),
    ],
)
def test_running_out_of_time_is_not_terminal_however_it_is_said(endings, terminal):
    for ending in endings:
        Puppet.steps = [forger.Step(observation=[0.0], inventory={}), forger.Step([0.0], {}, ending=ending)]
        world = CustomWorld(WorldSettings("custom", id="own_worlds:Puppet"))
        assert world.step(0).terminal == terminal, ending


@pytest.mark.parametrize(
    ("chain", "keys"), [('["wood_pickaxe:1"]', {}), ('["wood:1", "wood_pickaxe:1"]', {"control": "strict"})]
)
def test_a_chain_that_cannot_be_played_is_refused_before_anything_is_recorded(chain, keys):
    Path("chain.json").write_text(chain)
    with pytest.raises(ForgerError, match="can't be played as written"):
        forger.run(chain="chain.json", **keys)
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("key", "spellings", "value"),
    [
        ("forge.steps", "200000 2e5 200k 200,000 200_000 0.2M 200000.0", 200_000),
        ("forge.steps", "null None none", None),
        ("trust", "true True yes on 1", True),
        ("network.memory", "false No off 0", False),
        ("learner.optimiser", "muon Muon", "muon"),
        ("pretrain.tune", "control.temperature [control.temperature]", ["control.temperature"]),
        ("goal", "null None", None),
    ],
)
def test_ordinary_spellings_of_a_value_are_taken(key, spellings, value):
    for spelling in spellings.split():
        found = value_of(settings_of(f"run {key}={spelling}"), key)
        assert (found, type(found)) == (value, type(value)), spelling


@pytest.mark.parametrize(
    ("function", "said"), [("press_the_lit", r"function of \(observation, reward, info, held\)"), ("fumble", "line")]
)
def test_a_faulty_inventory_function_is_blamed_and_not_the_world(function, said):
    world = {"name": "gymnasium", "id": "CartPole-v1", "demonstrator": "own_worlds:push_left"}
    with pytest.raises(ForgerError, match=f"world.inventory=own_worlds:{function} .*{said}"):
        forger.record(world=world | {"inventory": f"own_worlds:{function}"}, episodes=1, workers=1)


@pytest.mark.parametrize("key", ["network.trunk", "world.encoder", "learner.extra_loss"])
@pytest.mark.parametrize("code", ["def mine(:", "def mine(*arguments):\n    return 1 / 0"])
def test_a_fault_in_a_users_file_is_told_by_its_key(small_run, key, code):
    Path("mine.py").write_text(code)
    with pytest.raises(ForgerError, match=f"{key}=mine.py:mine failed"):
        forger.pretrain(
            demos=small_run / "demos.h5", chain=small_run / "chain.json", updates=1, **{key: "mine.py:mine"}
        )


def test_infos_with_no_row_for_the_reset_line_up_with_their_steps():
    infos = {"items": {"coin": np.array([1, 2])}, "time": np.array([0, 1, 2])}
    assert [_info(infos, row, 2) for row in (0, 2)] == [{"time": 0}, {"items": {"coin": 2}, "time": 2}]


@pytest.mark.parametrize("line", ["pretrain", "forge", "run demos=no.h5", "run learner.extra_loss=no.py:loss"])
def test_a_missing_file_is_reported_before_tensorflow_is_imported(line):
    code = f"from forger.cli import main, sys; assert main({line.split()}) == 2 and 'tensorflow' not in sys.modules"
    assert "no " in subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stderr


def test_the_general_learner_trains_where_tensorflow_reports_a_gpu(small_run, monkeypatch):
    from forger.networks.backend import tf

    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind=None: ["GPU:0"])
    keys = {"demos": small_run / "demos.h5", "chain": small_run / "chain.json", "network.hidden": 4}
    weights = forger.pretrain(updates=2, learner={"held_out": 0.5, "batch_size": 8}, **keys)
    assert "held_out_agreement" in (weights / "manifest.json").read_text()


def test_doctor_passes_on_what_tensorflow_says_of_cuda(monkeypatch):
    said = "W0000 00:00:1 7 gpu_device.cc:2342] Cannot dlopen some GPU libraries. Please make sure\ngpus 0\n"
    monkeypatch.setattr(doctor, "_output_of", lambda *command: said)
    assert "Cannot dlopen some GPU libraries" in next(one.found for one in forger.doctor() if one.part == "GPU")


KERNEL = """
from pathlib import Path
from forger.io.compiling import compiler
@compiler([Path(__file__)])
def double(x):
    return 2 * x
assert double(2) == 4
print(sum(double.stats.cache_hits.values()))
"""


def test_no_state_of_numbas_cache_is_an_error(tmp_path):
    Path("kernel.py").write_text(KERNEL)

    def hits(**environment):
        own = os.environ | {"NUMBA_CACHE_DIR": "cache"} | environment
        return int(subprocess.run([sys.executable, "kernel.py"], env=own, check=True, capture_output=True).stdout)

    assert hits() == 0
    for kind in ("nbc", "nbi"):
        next(Path("cache").rglob(f"*.{kind}")).write_bytes(b"")
        assert (hits(), hits()) == (0, 1)
    Path("kernel.py").write_text(f"import forger.worlds.crafter.sim.world\n{KERNEL}")
    assert hits(NUMBA_CACHE_DIR="kernel.py/none", NUMBA_CACHE_LOCATOR_CLASSES="UserProvidedCacheLocator") == 0


def test_a_signal_that_native_code_passes_on_as_another_error_is_an_interruption(monkeypatch):
    def as_a_kernel_does(_arguments):
        try:
            signal.raise_signal(signal.SIGTERM)
        except KeyboardInterrupt as error:
            raise SystemError("returned a result with an exception set") from error

    monkeypatch.setattr(cli, "_dispatch", as_a_kernel_does)
    assert cli.main([]) == cli.INTERRUPTED


def test_a_stop_after_the_last_update_repeats_none(small_run, monkeypatch):
    keys = {"demos": small_run / "demos.h5", "chain": small_run / "chain.json", "updates": 3, "network.hidden": 4}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(pretrain, "tuned", lambda *_: signal.default_int_handler(0, None))
        forger.pretrain(**keys)
    monkeypatch.delattr(Trainer, "update")
    assert (forger.pretrain(**keys) / "trunk.h5").exists()


def test_make_refuses_the_wrong_python_before_it_makes_an_environment(tmp_path):
    done = subprocess.run(["make", "-C", ROOT, "install", "PYTHON=false", f"VENV={tmp_path}/env"], capture_output=True)
    assert done.returncode and b"PYTHON=python3.12" in done.stdout and not (tmp_path / "env").exists()
