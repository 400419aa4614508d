import subprocess
import sys

import pytest
import yaml

from forger.cli import main
from forger.commands.table import COMMANDS
from forger.config.presets import preset_names


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def config(capsys):
    def config(*arguments):
        assert main([*arguments, "--cfg", "job"]) == 0
        return yaml.safe_load(capsys.readouterr().out)

    return config


def test_commands_that_run_no_model_do_not_import_tensorflow(tiny_run):
    jobs = [["--help"], ["run", "--help"], ["extract", f"demos={tiny_run}/demos.h5", "goal=wood"], ["check"]]
    script = f"import sys, forger.cli; print([forger.cli.main(job) for job in {jobs}], 'tensorflow' in sys.modules)"
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert output.splitlines()[-1] == "[0, 0, 0, 0] False"


def test_training_prints_only_its_own_lines(tiny_run):
    keys = [f"demos={tiny_run}/demos.h5", f"chain={tiny_run}/chain.json", "updates=2"]
    log = subprocess.run(
        [sys.executable, "-m", "forger", "pretrain", *keys], capture_output=True, text=True, check=True
    )
    assert {line.split(":")[0] for line in log.stderr.splitlines()} == {"Segmenting", "Pretraining"}


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name, capsys):
    assert main([name, "--help"]) == 0
    assert COMMANDS[name].summary in capsys.readouterr().out


def test_check_exits_with_1_on_a_fault(tmp_path):
    (tmp_path / "chain.json").write_text('["cobblestone:1"]')
    assert main(["check"]) == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evalute", "Did you mean 'evaluate'"),
        ("run sede=1", "Did you mean 'seed'"),
        ("run updates=1", "Did you mean 'pretrain.updates'"),
        ("run learner.gama=1", "Did you mean 'learner.gamma'"),
        ("run recipe=smok", "Did you mean 'smoke'"),
        ("run world=mincraft", "unknown world"),
        ("run goal=diamnod", "Did you mean 'diamond'"),
        ("run recipe=minerl-diamond", "source="),
        ("run control.mode=strikt", "Did you mean 'strict'"),
        ("record episodes=0", "out of range"),
        ("record episodes=many", "episodes=many doesn't fit"),
        ("record episodes=1,2", "--multirun"),
        ("record 5", "key=value"),
        ("record world=minerl", "no scripted demonstrator"),
        ("pretrain chain=crafter-diamond", "no store at demos.h5"),
        ("evaluate weights=nowhere", "no weights in nowhere"),
        ("check chain=nowhere.json", "no chain file nowhere.json"),
        ("check chain=.", "Can't read"),
        ("import", "source="),
    ],
)
def test_bad_input_exits_with_2_and_leaves_nothing_behind(line, message, capsys, tmp_path):
    assert main(line.split()) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("path", ["my runs/é (1), [a]=b+c", "it's", "${HOME}", "007"])
def test_paths_are_taken_as_typed(config, path):
    assert config("evaluate", f"run_dir={path}")["run_dir"] == path


@pytest.mark.parametrize("recipe", preset_names("recipe"))
def test_every_recipe_composes_and_yields_to_the_command_line(config, recipe):
    assert config("run", f"recipe={recipe}", "evaluate.episodes=7")["evaluate"]["episodes"] == 7


def test_minerl_defaults_to_the_general_learner_and_q_learning(config):
    settings = config("run", "world=minerl")
    assert (settings["network"]["name"], settings["online"]["loss"]) == ("general", "dqfd")
    assert settings["world"]["frame_skip"] == 4


def test_evaluate_inherits_the_world_of_its_weights(config, tiny_run):
    assert config("evaluate", f"weights={tiny_run}/weights")["world"]["max_steps"] == 100


def test_multirun_gives_each_job_its_own_folder(capsys):
    assert main(["run", "--multirun", "seed=3,4", "run_dir=sweep", "--cfg", "job"]) == 0
    lines = [line for line in capsys.readouterr().out.splitlines() if line.startswith(("seed", "run_dir"))]
    assert lines == ["run_dir: sweep/0", "seed: 3", "run_dir: sweep/1", "seed: 4"]
