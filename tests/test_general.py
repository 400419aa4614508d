"""The general learner: how it reads a world, what it is judged by, and what a world may declare."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import blank_weights

import forger
from forger.agent.snapshot import blank_snapshot
from forger.agent.storage import read_weights
from forger.algorithms.held_out import PATIENCE, Best
from forger.algorithms.learner.muon import muon_step
from forger.algorithms.pretrain import suited_learner, usual_updates
from forger.algorithms.resources import require_resources
from forger.algorithms.settings import LearnerSettings
from forger.chains.rules import NO_RULES
from forger.config.sections import ControlSettings, NetworkSettings, WorkerSettings, WorldSettings
from forger.demos.layout import Layout
from forger.errors import ForgerError
from forger.evaluation.tuning import tuned
from forger.replay.augmentation import augment
from forger.worlds import world_kind
from forger.worlds.encoders import Encoding, network_input
from forger.worlds.reader import Reader, Reading

LEDGER = {"name": "custom", "id": "own_worlds:Ledger"}
LIGHTS = {"name": "custom", "id": "own_worlds:Lights", "demonstrator": "own_worlds:press_the_lit", "max_steps": 8}
SMALL = {"network.hidden": 16, "learner.batch_size": 32}
PICTURES = np.random.default_rng(0).integers(0, 256, (5, 20, 24, 3), np.uint8)


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(sample, items=(), held=None):
    """The part that the network is given, and its values for each row of `sample`."""
    layout = Layout.like(sample[0], ("a", "b"))
    reader = Reader(layout, [Reading.of(layout.parts[0], sample)], items)
    frames = np.array([reader(layout.pack(row), held or {}, None) for row in sample])
    return reader.layout.parts[0], reader.layout.unpack(frames)


@pytest.mark.parametrize(
    "form",
    [lambda x: x / 255, lambda x: (x / 127.5 - 1).transpose(0, 3, 1, 2), lambda x: x.transpose(0, 3, 1, 2)[..., None]],
    ids=["float", "signed and channels first", "a stack of grey frames"],
)
def test_a_picture_of_floats_is_the_same_picture_in_any_form_and_units(form):
    part, arrays = read(form(PICTURES))
    assert (part.kind, part.shape) == ("floats", PICTURES.shape[1:])
    assert arrays["observation"] == pytest.approx(read(PICTURES.astype(float))[1]["observation"], abs=1e-4)


@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (0, 3, 1, 2)])
def test_a_picture_of_bytes_is_itself_with_its_channels_first_or_last(axes):
    part, arrays = read(PICTURES.transpose(axes))
    assert (part.kind, part.choices) == ("image", 0)
    assert np.array_equal(arrays["observation"], PICTURES)


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32])
def test_a_grid_of_small_whole_numbers_is_codes(dtype):
    part, arrays = read((PICTURES[:, :7, :7] % 11).astype(dtype))
    assert part.kind == "image" and part.choices >= 11
    assert np.array_equal(arrays["observation"], PICTURES[:, :7, :7] % 11)


def test_a_whole_number_is_a_choice_wherever_it_starts_and_a_vector_is_standardised():
    part, arrays = read(np.array([-3, 2, 0]))
    assert (part.kind, part.choices, arrays["observation"].tolist()) == ("choice", 6, [0, 5, 3])
    part, arrays = read(np.array([[1000.5, 0.001, 7], [3000.5, 0.003, 7]]), ["gem", "key"], {"key": 2, "new": 1})
    assert arrays["observation"] == pytest.approx(np.array([[-1, -1, 0], [1, 1, 0]]), abs=1e-5)
    assert arrays["inventory"].tolist() == [[0, 2]] * 2


def test_a_declared_symmetry_flips_the_picture_and_swaps_the_actions_and_a_shift_moves_it():
    picture = PICTURES[0].transpose(2, 0, 1)
    layout = Layout.like(picture, ("left", "right", "take"))
    world = WorldSettings("custom", layout=layout.to_json(), symmetries=[{"axis": 2, "swap": ["left", "right"]}])
    encoding = Encoding(readings=(Reading.of(layout.parts[0], picture[None]),), items=("gem",))
    inputs = network_input(world, NetworkSettings("general"), encoding)
    states, actions = np.array([inputs.start()(layout.pack(picture), {"gem": 3}, None)] * 3), np.array([0, 2, 0])
    augment([states], [actions], np.array([[1, 0, 0], [1, 0, 0], [0, 2, 0]]), inputs)
    seen = inputs.layout.unpack(states)
    assert actions.tolist() == [1, 2, 0] and seen["inventory"].tolist() == [[3]] * 3
    assert np.array_equal(seen["observation"][0], PICTURES[0][:, ::-1])
    assert np.array_equal(seen["observation"][2], PICTURES[0][[0, 0, *range(18)]])
    for flip, message in [({"axis": 0, "swap": ["left", "right"]}, "no side"), ({"axis": 2}, "Write each")]:
        with pytest.raises(ForgerError, match=message):
            network_input(replace(world, symmetries=[flip]), NetworkSettings("general"), encoding)


def test_a_world_that_says_it_can_save_and_restore_goes_back_and_one_that_cannot_is_refused():
    settings = WorldSettings(**LEDGER, rewindable=True, health="lever")
    kind = world_kind(settings)
    world = kind.start(settings, 0)
    world.reset(0)
    saved, first = world.save(), [world.step(2).ending for _ in range(6)]
    world.restore(saved)
    assert [world.step(2).ending for _ in range(6)] == first == [None] * 5 + ["over"]
    assert (kind.rewindable(), kind.health) == (True, "lever")
    with pytest.raises(ForgerError, match=r"no save\(\) and restore"):
        kind.start(replace(settings, id="own_worlds:Cue"), 0).reset(0)


def test_input_too_large_for_memory_is_refused_with_the_keys_to_lower(tmp_path):
    weights = blank_weights(name="general", world=WorldSettings(frame_stack=16))
    with pytest.raises(ForgerError, match=r"An update needs .* Lower learner.batch_size"):
        require_resources(weights, tmp_path, None, LearnerSettings(batch_size=65_536))


def test_muon_steps_about_as_far_along_each_direction_of_the_momentum():
    momentum = np.zeros((16, 25), np.float32)
    momentum[[0, 1, 2], [3, 0, 7]] = 30, -3, 1
    step = muon_step(momentum).numpy()
    assert np.array_equal(np.sign(step), np.sign(momentum))
    assert np.abs(step[momentum != 0]) == pytest.approx([0.2 * 25**0.5] * 3, rel=0.35)


def test_updates_follow_the_data_and_are_fewer_for_real_time_play():
    assert [usual_updates(200, transitions, False) for transitions in (10, 6000, 10**6)] == [1000, 3000, 7000]
    assert usual_updates(200, 60_000, True) == 3000


def test_few_steps_get_small_batches_and_a_strong_decay_unless_those_are_given():
    def suited(steps, is_fine_control=False, **given):
        unset = {"batch_size": None, "weight_decay": None}
        learner = suited_learner(LearnerSettings(**unset | given), steps, is_fine_control)
        return learner.batch_size, learner.weight_decay

    assert [suited(steps) for steps in (900, 12_800, 25_600, 10**6)] == [(64, 1), (200, 1), (400, 0.64), (512, 0.5)]
    assert suited(10**6, batch_size=256) == (256, 1)
    assert suited(900, is_fine_control=True) == (64, 0)
    assert suited(900, batch_size=1024, weight_decay=0.1) == (1024, 0.1)


def test_later_weights_are_kept_unless_they_are_clearly_worse():
    best = Best()
    for update, right in enumerate([300, 360, 356, 320, 310], 1):
        best.consider({"wood": np.arange(400) < right}, [np.array(update)], update)
    assert (best.update, best.parameters[0], best.agreement, best.behind) == (3, 3, {"wood": 0.89}, 2)


def test_pretraining_prints_held_out_agreement_and_stops_when_it_falls(capsys):
    rng = np.random.default_rng(0)
    episodes = [{"observations": rng.normal(size=(41, 4))} for _ in range(20)]
    for episode in episodes:  # three in ten are noise, which can only be learned by heart
        episode["actions"] = (episode["observations"][:-1, 0] > 0) ^ (rng.random(40) < 0.3)
    forger.add_demos(episodes, world={"name": "gymnasium", "id": "CartPole-v1"})
    keys = {"network": {"hidden": 64, "memory": False}, "learner": {"batch_size": 64, "held_out": 0.5}}
    keys["learner"] |= {"optimiser": "adam", "weight_decay": 0}
    weights = read_weights(forger.pretrain(updates=2000, tune=[], **keys))
    said, last = capsys.readouterr().out, weights.training["pretrain"]["reward"][-1]
    assert "Agreement on 10 held-out episodes" in said and "Held-out agreement fell" in said
    assert last["agreement"] > 0.9 and last["held_out_agreement"] < 0.7
    assert 100 * PATIENCE < last["update"] < 2000


def test_play_settings_are_picked_stored_and_printed_and_a_key_overrides_them(capsys):
    forger.record(world=LIGHTS, episodes=10, stumble=0, workers=1)
    forger.extract()
    keys = {"updates": 500, "trust": True, "workers": 1, **SMALL}
    capsys.readouterr()
    weights = read_weights(forger.pretrain(run_dir="a", **keys))
    picked = f"control.temperature={weights.control.temperature:g} world.rut_penalty={weights.world.rut_penalty:g}"
    assert f"Picked on 16 validation seeds: {picked}." in capsys.readouterr().out
    weights = read_weights(forger.pretrain(run_dir="b", control={"temperature": 0.07}, **keys))
    assert weights.control.temperature == 0.07
    forger.pretrain(run_dir="c", **keys | {"trust": False})  # the store names code, so there is no world to play
    assert "It plays with control.temperature=" in capsys.readouterr().out


@pytest.mark.parametrize(("waits", "penalty"), [(5, 0.03), (6, 0)])
def test_with_no_world_a_grid_gets_a_repeat_penalty_unless_its_demonstrator_waits(waits, penalty):
    world = {"name": "gymnasium", "id": "minigrid:MiniGrid-Empty-5x5-v0", "observe": ["image"]}
    frames = np.concatenate([np.ones((waits, 7, 7, 3), np.uint8), PICTURES[:2, :7, :7] % 9])
    demos = forger.read_demos(
        forger.add_demos([{"observations": {"image": frames}, "actions": [2] * (waits + 1)}], world=world)
    )
    settings = WorldSettings("gymnasium", rut_penalty=0.0, **demos.world_settings)
    weights = blank_snapshot(settings, NetworkSettings("general"), ControlSettings(), (), NO_RULES, demos)
    assert tuned(weights, ["world.rut_penalty"], 0, WorkerSettings(), 0, demos).world.rut_penalty == penalty


def test_a_demonstrator_with_state_is_new_in_each_episode_and_hears_of_injected_noise():
    world = LEDGER | {"demonstrator": "own_worlds:Clerk"}
    demos = forger.read_demos(forger.record(world=world, episodes=4, stumble=0.5, workers=1))
    assert len(demos) == 4 and all(demo.ignored.any() for demo in demos)


def test_a_demonstrator_that_fails_is_blamed_and_loses_no_episode(capsys):
    world = LEDGER | {"demonstrator": "own_worlds:easily_upset"}
    demos = forger.read_demos(forger.record(world=world, episodes=4, stumble=0.9, workers=1))
    said = " ".join(capsys.readouterr().out.split())
    assert [demo.actions.tolist() for demo in demos] == [[2] * 6] * 4
    assert "world.demonstrator=own_worlds:easily_upset failed" in said and "world was lost" not in said
    with pytest.raises(ForgerError, match=r"world.demonstrator=own_worlds:heed_the_cue failed in .*own_worlds.py"):
        forger.record(world=LIGHTS | {"demonstrator": "own_worlds:heed_the_cue"}, workers=1, demos="other.h5")


def test_a_trunk_may_have_a_gru_that_keeps_no_state():
    forger.add_demos(
        [{"observations": np.eye(4)[:3], "actions": [0, 1]}], world={"name": "gymnasium", "id": "CartPole-v1"}
    )
    weights = forger.pretrain(network={"trunk": "own_worlds:recurrent_trunk"}, updates=150, **SMALL)
    assert forger.load(weights, trust=True).q_values("reward", np.eye(4)[:1]).argmax() == 0
