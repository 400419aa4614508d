"""A key takes effect, or is refused."""

import shutil
from pathlib import Path

import pytest
import yaml

from forger.algorithms.settings import forging_learner
from forger.cli import main
from forger.commands.settings.effects import require_effect
from forger.commands.table import COMMANDS
from forger.config.overrides import parse_overrides
from forger.errors import ForgerError

LIGHTS = "world=custom world.id=own_worlds:Lights"
FORGE = "forge weights=crafter-pretrained"


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def configured(line):
    name, *arguments = line.split()
    return COMMANDS[name].configure(*parse_overrides(COMMANDS[name].schema, arguments))


@pytest.fixture
def warned(capsys):
    def warned(line):
        call = configured(line)
        try:
            require_effect(call.settings, call.given)
        except ForgerError as error:
            return f"Error: {error}"
        return capsys.readouterr().out

    return warned


@pytest.mark.parametrize(
    ("line", "key", "reason", "cure"),
    [
        ("record", "world.arguments.area=9", "this world", "world=custom"),
        ("record world=custom", "world.inventory=info.x", "this world", "world=gymnasium"),
        ("record", "world.timeout=5", "this world", "world=minerl"),
        ("record player=human", "stumble=0.5", "player=scripted", "player=scripted"),
        ("record", "workers.address=here:1", "workers.name=ray", "workers=ray"),
        ("pretrain", "item_updates.wood=5", "network.shared=false", "network.shared=false"),
        ("pretrain", "learner.margin=5", "margin_loss=hinge", "learner=paper"),
        ("pretrain learner=paper", "learner.temperature=1", "margin_loss=soft", "learner=default"),
        ("pretrain world=gymnasium world.id=CartPole-v1", "network.blocks=2", "a picture or a grid", None),
        ("pretrain network=tiles", "network.memory=true", "network=tiles", "network=general"),
        ("pretrain network=minerl_dqfd", "network.hidden=8", "network=minerl_dqfd", "network=general"),
        ("pretrain world=gymnasium world.id=CartPole-v1", "learner.mirror=true", "symmetries", None),
        ("pretrain", "logger.project=mine", "logger.name=wandb", "logger=wandb"),
        ("run", "online.learning_rate=0.1", "forge.steps", "forge.steps=5"),
        ("run", "online=paper", "forge.steps", "forge.minutes=5"),
        ("run demos=d.h5", "source=here", "demos=null", "demos=null"),
        ("run demos=d.h5", "record.episodes=5", "a stage to record", "demos=null"),
        ("run demos=d.h5 chain=c.json", "goal=wood", "record or extract", "chain=null"),
        ("run world=gymnasium", "chain=c.json", "an inventory", "world.inventory=info.x"),
        (FORGE, "network.hidden=8", "weights=null", "weights=null"),
        (f"{FORGE} online=dqfd", "online.clip=0.1", "online.loss=ppo", "online=ppo"),
        (f"{FORGE} online.memory_gib=1", "online.capacity=9999", "memory_gib=null", "online.memory_gib=null"),
        (f"{FORGE} demos=null", "online.schedule=linear", "demonstrations", "demos=d.h5"),
        (f"{FORGE} online.gamma=0.5", "learner.gamma=0.9", "online.gamma takes its place", "online.gamma=0.9"),
        (f"forge weights=null chain=c.json {LIGHTS}", "online.retries=1", "save and restore", None),
        ("evaluate weights=crafter-pretrained", "control.noise=true", "a noisy network", None),
        ("extract", "world.frame_skip=2", "a stage to pretrain", None),
        ("inspect source=crafter-diamond", "sheet=a.png", "a store", None),
    ],
)
def test_a_key_is_refused_where_it_has_no_effect_and_only_there(warned, line, key, reason, cure):
    name = key.partition("=")[0]
    assert any(name in said and reason in said for said in warned(f"{line} {key}").splitlines())
    is_only_out_of_place = name in ("world.timeout", "workers.address", "world.frame_skip")
    assert warned(f"{line} {key}").startswith("Warning" if is_only_out_of_place else "Error")
    assert cure is None or name not in warned(f"{line} {cure} {key}")


@pytest.mark.parametrize(
    "recipe", ["quickstart", "smoke", "minerl-diamond", "minerl-diamond-paper", "luanti-diamond", "luanti-iron"]
)
def test_a_ready_made_recipe_warns_of_nothing(warned, recipe):
    assert not warned(f"run recipe={recipe}")


def test_a_recipe_of_the_users_answers_for_what_it_changes_and_a_runs_config_for_nothing(warned, tiny_run):
    Path("mine.yaml").write_text("online: {round: 3, start: 100}")
    assert warned("run recipe=mine.yaml").startswith("Error: online.round: no effect")
    shutil.copy(tiny_run / "config.yaml", "mine.yaml")  # the smoke recipe's, with its forging taken out
    assert not warned("run recipe=mine.yaml")


def learner_of(line):
    settings = configured(line).settings
    return forging_learner(settings.learner, settings.online)


def test_a_run_keeps_the_learners_keys_for_pretraining():
    assert learner_of("run learner.learning_rate=1e-5").learning_rate == learner_of(FORGE).learning_rate == 6e-4
    assert learner_of(f"{FORGE} online.learning_rate=1e-5").learning_rate == 1e-5


@pytest.mark.parametrize("command", [FORGE, "run", "run recipe=forger-paper", "run recipe=minerl-diamond-paper"])
def test_the_papers_forging_has_the_papers_losses(command):
    learner = learner_of(f"{command} online=paper")
    assert (learner.margin_loss, learner.cosine_decay, learner.target_every) == ("hinge", False, 3000)
    assert learner == learner_of("forge weights=null learner=paper online=paper")


def test_a_key_still_changes_the_papers_forging_and_pretraining_is_left_alone():
    for command in (f"{FORGE} online=paper", "run recipe=forger-paper"):
        assert learner_of(f"{command} learner.target_every=7").target_every == 7
    assert configured("run online=paper").settings.learner == configured("run").settings.learner


def test_the_objectives_go_by_their_names():
    online = {line: configured(f"run {line}").settings.online for line in ("", "online=ppo", "online=default")}
    assert online[""] == online["online=ppo"] == online["online=default"]
    by_key, by_group = (configured(f"run {line}").settings.online for line in ("online.loss=dqfd", "online=dqfd"))
    assert by_key == by_group and (by_key.loss, by_key.td_share) == ("dqfd", 1)
    own = [configured(f"run world=custom {line}").settings.online for line in ("", "online=ppo", "online.loss=ppo")]
    assert own[0].loss == "dqfd" and own[1] == own[2]


def test_what_was_tuned_for_crafter_stays_there():
    names = ("making_share", "retries", "harm_penalty", "waste_penalty", "death_penalty", "time_penalty")
    for world in ("crafter", "gymnasium", "custom", "minerl"):
        online = configured(f"run world={world} online=ppo").settings.online
        assert {bool(getattr(online, name)) for name in names} == {world == "crafter"}


def test_quoted_values_can_be_swept(capsys):
    assert main(["run", "--multirun", "world=gymnasium", "world.arguments.map_name='4x4','8,8',3", "--cfg", "job"]) == 0
    jobs = yaml.safe_load_all(capsys.readouterr().out)
    assert [job["world"]["arguments"]["map_name"] for job in jobs] == ["4x4", "8,8", 3]


@pytest.mark.parametrize("keys", ["", "network=general", "world=luanti", "world=atari"])
def test_pretrain_and_run_train_alike(keys):
    run, pretrain = (configured(f"{command} {keys}").settings for command in ("run", "pretrain"))
    assert (run.learner, run.network) == (pretrain.learner, pretrain.network)
