"""A user's encoder and extra loss, and the tables that networks and objectives come from."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import forger
from forger.agent.policy import PolicyState
from forger.agent.storage import read_weights
from forger.errors import ForgerError
from forger.worlds.crafter import KIND
from forger.worlds.encoders import frames_of

EXAMPLES = Path(__file__).parents[1] / "examples"
WORLD = {"name": "custom", "id": f"{EXAMPLES}/corridor.py:Corridor", "max_steps": 20}
SMALL = {"network": {"hidden": 32, "memory": False}, "learner.optimiser": "adam", "learner.batch_size": 32}
FORGE = {"steps": 300, "validations": 1, "validation_episodes": 1, "demos": "demos.h5", "trust": True}


@pytest.fixture(autouse=True)
def corridor(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    forger.record(world=WORLD | {"demonstrator": f"{EXAMPLES}/corridor.py:demonstrator"}, episodes=6, workers=1)
    forger.extract()


def pretrain(updates=2, **keys):
    return forger.pretrain(world=WORLD, updates=updates, **SMALL | keys)


def test_the_examples_are_short_and_train_an_agent_that_plays():
    assert all(len((EXAMPLES / name).read_text().splitlines()) < 30 for name in ("encoder.py", "extra_loss.py"))
    keys = {
        "world.encoder": f"{EXAMPLES}/encoder.py:Trail",
        "learner.extra_loss": f"{EXAMPLES}/extra_loss.py:conservative",
    }
    pretrained = pretrain(300, **keys)
    assert forger.evaluate(weights=pretrained, trust=True, episodes=4, workers=1)["items"]["chest"]["rate"] == 1
    online = {"round": 8, "start": 5, "batch_size": 32, "updates_per_step": 0.05}
    weights = read_weights(forger.forge(weights=pretrained, online=online, **FORGE))
    assert all(0 < weights.training[stage]["gem"][-1]["extra_loss"] < 0.2 for stage in ("pretrain", "forge"))
    with pytest.raises(ForgerError, match=r"world\.encoder=.*trust=true"):
        forger.load(pretrained)
    assert forger.load(pretrained, trust=True).q_values("gem", [[0, 1], [0, -1]]).argmax(axis=1).tolist() == [1, 0]

    demo, policy = forger.read_demos("demos.h5")[0], PolicyState(weights, (), weights.control, np.random.default_rng(0))
    for row, expected in enumerate(frames_of(demo, weights.inputs.start())):
        policy.move = demo.actions[row - 1] if row else None
        policy.decide(held := {item: counts[row] for item, counts in demo.inventory.items()})
        policy.see(demo.images[row], held)
        assert np.array_equal(policy.frame, expected)
    assert weights.inputs.layout.unpack(expected)["last_action"] == demo.actions[-1] + 1  # a choice, from -1


def test_an_extra_loss_is_optimised():
    Path("mine.py").write_text("def to_seven(batch, outputs): return 9 * (outputs.value[:, 0] - 7) ** 2")
    agent = forger.load(pretrain(300, **{"learner.extra_loss": "mine.py:to_seven", "learner.learning_rate": 0.02}))
    assert agent.q_values("gem", [[0, 1]]).max() == pytest.approx(7, abs=0.3)


@pytest.mark.parametrize(
    ("key", "code", "message"),
    [
        ("learner.extra_loss", "def f(batch, outputs):\n  return outputs.qq", r"mine.py, line 2: AttributeError"),
        ("learner.extra_loss", "def f(batch, outputs): return outputs.q", "one for each row"),
        ("world.encoder", "def f(): return lambda *_: 1 / 0", r"world.encoder=.*line 1: ZeroDivisionError"),
        ("world.encoder", "def f(): return lambda *_: None", "must be a number"),
        ("world.encoder", "def f(): return lambda o, i, a: [0] * (1 + (a is None))", r"shape \(2,\), not \(1,\)"),
    ],
)
def test_a_fault_in_the_users_code_is_named(key, code, message):
    Path("mine.py").write_text(code)
    with pytest.raises(ForgerError, match=message):
        pretrain(**{key: "mine.py:f"})


def test_weights_are_not_played_with_another_version_of_a_users_encoder():
    Path("new.py").write_text((EXAMPLES / "encoder.py").read_text().replace("version = 1", "version = 2"))
    keys = {"weights": pretrain(**{"world.encoder": f"{EXAMPLES}/encoder.py:Trail"}), "trust": True, "workers": 1}
    assert json.loads((keys["weights"] / "manifest.json").read_text())["version"] == 3
    with pytest.raises(ForgerError, match=r"version 1 of their encoder, and new\.py:Trail is version 2"):
        forger.evaluate(world={"encoder": "new.py:Trail"}, **keys)
    with pytest.raises(ForgerError, match=r"was trained with world\.encoder="):
        forger.evaluate(world={"encoder": None}, **keys)


def test_weights_keep_their_version_of_a_worlds_encoder_when_a_newer_one_comes(tiny_run, monkeypatch):
    frames = forger.read_demos(tiny_run / "demos.h5")[0].images[:2]
    before, first = forger.load(tiny_run / "weights").q_values("wood", frames), KIND.encoders[1]
    blind = replace(first, start=lambda: lambda *_: np.zeros(first.layout.frame_shape, np.uint8))
    monkeypatch.setitem(KIND.encoders, 2, blind)
    assert np.array_equal(forger.load(tiny_run / "weights").q_values("wood", frames), before)
    shutil.copy(tiny_run / "chain.json", ".")
    newer = forger.pretrain(demos=tiny_run / "demos.h5", updates=1, learner={"batch_size": 32})
    assert read_weights(newer).encoding.version == 2


def test_ppo_begins_on_policy_with_noisy_layers():
    online = {
        "loss": "ppo",
        "round": 8,
        "start": 1,
        "batch_size": 32,
        "updates_per_step": 0.05,
        "learning_rate": 0,
        "forget_over": 0,
    }
    forged = forger.forge(weights=pretrain(**{"network.noisy": True}), online=online, **FORGE)
    points = [point for point in read_weights(forged).training["forge"]["gem"] if "kl" in point]
    assert points and {(point["kl"], point["clip_fraction"]) for point in points} == {(0, 0)}


@pytest.mark.parametrize("keys", [{"network": "genral"}, {"network.name": "genral"}])
def test_an_unknown_network_is_an_error(keys):
    with pytest.raises(ForgerError, match="Did you mean 'general'"):
        forger.pretrain(**keys)
