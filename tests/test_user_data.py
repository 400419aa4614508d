"""What users bring is read as it was meant, or refused by name."""

import csv
import json
from fractions import Fraction
from pathlib import Path

import gymnasium
import h5py
import minari
import numpy as np
import own_worlds
import pytest
from gymnasium import spaces
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from minari.data_collector import EpisodeBuffer

import forger
from forger.chains.chain import Command, Subtask
from forger.chains.forms import read_chain, write_chain
from forger.chains.rules import NO_RULES, rules_from_data
from forger.cli import main
from forger.config.sections import WorldSettings
from forger.demos.values import warn_once
from forger.errors import ForgerError
from forger.worlds import world_kind
from forger.worlds.own import bounds_of
from forger.worlds.own.arrays import from_arrays
from forger.worlds.own.custom import CustomWorld
from forger.worlds.seeds import MAX_SEED, world_seeds

CARTPOLE = {"name": "gymnasium", "id": "CartPole-v1"}
PUPPET = WorldSettings("custom", id="own_worlds:Puppet")
SOUND = forger.Step({"view": np.zeros((3, 3), np.uint8), "pose": np.zeros(2)}, {"gem": 0})
seeded = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
anything = st.one_of(
    st.floats(), st.integers(-(2**40), 2**40), st.integers(-2, 300), st.sampled_from([None, "1", [1, 2]])
)
names = st.text(st.characters(exclude_categories=["Cc", "Cs"]), min_size=1, max_size=12).map(str.strip).filter(bool)


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    warn_once.cache_clear()


def second_step(step):
    own_worlds.Puppet.steps = [SOUND, step]
    world = CustomWorld(PUPPET)
    world.reset(7)
    return world.layout, world.step(0)


@seeded
@given(st.sampled_from(["view", "pose", "gem", "reward"]), anything)
def test_a_worlds_value_is_kept_as_it_is_or_refused_with_its_name_and_step(name, value):
    changes = {"gem": {"inventory": {"gem": value}}, "reward": {"reward": value}}
    filled = {"view": [[value] * 3] * 3, "pose": [value] * 2}
    try:
        layout, step = second_step(
            SOUND._replace(**changes.get(name) or {"observation": SOUND.observation | {name: filled[name]}})
        )
    except ForgerError as error:
        assert name in str(error) and "step 1 of seed 7" in str(error)
        assert not (isinstance(value, int) and 0 <= value < 256)
    else:
        kept = {"gem": step.inventory["gem"], "reward": step.reward} | layout.unpack(step.observation)
        assert np.isfinite(kept[name]).all()
        assert np.all(kept[name] == (np.float32(value) if name == "pose" else value))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"reward": float("nan")}, "the reward must be finite.*is NaN"),
        ({"observation": SOUND.observation | {"pose": np.array([0, 1e39])}}, r"fit in float32, and is 1e\+39 at \[1\]"),
        ({"observation": SOUND.observation | {"view": np.full((3, 3), 256)}}, "from 0 to 255, and is 256"),
        ({"inventory": {"gem": 0.5}}, "gem.*whole"),
        ({"inventory": {1: 0, "1": 0}}, "twice"),
        ({"ending": float("nan")}, "ending"),
        ({"ending": np.array([True, False])}, "ending"),
    ],
)
def test_a_refusal_says_what_was_wrong(change, message):
    with pytest.raises(ForgerError, match=message):
        second_step(SOUND._replace(**change))


def test_any_honest_form_of_a_number_is_taken():
    step = second_step(forger.Step(SOUND.observation, {"gem": np.array([2.0])}, Fraction(1, 4), np.True_))[1]
    assert step[1:] == ({"gem": 2}, 0.25, "True")
    assert second_step(forger.Step(SOUND.observation, None, np.array([1]), 0))[1][1:] == ({}, 1.0, None)


def test_whole_numbers_that_float32_rounds_are_warned_of(capsys):
    second_step(SOUND._replace(observation=SOUND.observation | {"pose": np.array([0, 2**24 + 1])}))
    assert "float32 rounds" in capsys.readouterr().out


def test_an_agent_is_given_the_same_checks():
    with pytest.raises(ForgerError, match=r"wood.*whole"):
        forger.load("crafter-pretrained").act(np.zeros((64, 64, 3), np.uint8), {"wood": 1.5})


@seeded
@given(st.lists(st.integers(0, MAX_SEED) | st.integers(0, 5000), min_size=4, max_size=4))
def test_a_users_world_gets_seeds_of_32_bits_that_no_two_purposes_share(seeds):
    purposes = "evaluation", "validation", "demonstration", "forging"
    drawn = [
        one for purpose, seed in zip(purposes, seeds, strict=True) for one in world_seeds(purpose, seed, 50, PUPPET)
    ]
    assert len(set(drawn)) == 200 and 10**6 <= min(drawn) <= max(drawn) < 2**32


def test_a_long_run_keeps_to_its_own_seeds_and_scores_are_on_the_worlds_that_they_were():
    every = [world_seeds(purpose, 3, 10**6, PUPPET) for purpose in ("evaluation", "demonstration", "forging")]
    assert len(set().union(*every)) == 3 * 10**6
    assert world_seeds("evaluation", 2024, 2, PUPPET) == [2_025_000_000, 2_025_000_001]


@pytest.fixture(scope="module")
def cartpole():
    world = WorldSettings(**CARTPOLE)
    return world_kind(world), bounds_of(world)


@seeded
@given(st.integers(1, 5), st.data())
def test_arrays_are_taken_with_batch_axes_and_refused_by_shape_otherwise(cartpole, steps, data):
    rng = np.random.default_rng(steps)
    plain = {"observations": rng.random((steps + 1, 4), "f") / 9, "actions": rng.integers(2, size=steps)}
    plain |= {"rewards": rng.random(steps, "f"), "terminal": np.arange(steps) == steps - 1}
    forms = [np.asarray, list, lambda x: x[:, None], lambda x: x[None], lambda x: x.astype(float).tolist()]
    episode = {key: data.draw(st.sampled_from(forms))(value) for key, value in plain.items()}
    try:
        demo = from_arrays(episode, *cartpole, "episode")
    except ForgerError as error:
        assert "shape" in str(error) and any(np.shape(value)[:-1][:1] == (1,) for value in episode.values())
    else:
        assert np.array_equal(cartpole[0].layout.observation_of(demo.images), plain["observations"])
        assert (demo.actions == plain["actions"]).all() and (demo.rewards == plain["rewards"]).all() and demo.terminal
    key = data.draw(st.sampled_from(["observations", "actions", "rewards"]))
    with pytest.raises(ForgerError, match="shape"):
        from_arrays(plain | {key: np.stack([plain[key]] * 2, axis=1)}, *cartpole, "episode")


def test_arrays_are_held_to_the_declared_space(capsys):
    episode = {"observations": np.full((3, 4), 9.0), "actions": [0, 1]}
    forger.add_demos([episode], world=CARTPOLE)
    assert "outside its declared space" in capsys.readouterr().out
    for change, message in [({"actions": [0, 0.5]}, "whole"), ({"terminal": [1, 0]}, "each episode by itself")]:
        with pytest.raises(ForgerError, match=message):
            forger.add_demos([episode | change], world=CARTPOLE)
    seen = own_worlds.Mixed().reset(0)[0]
    for change in {"bag": {"berry": 9}}, {"pose": ([0, 0], [0, 2])}:
        with pytest.raises(ForgerError, match="must be whole and from 0 to"):
            world = {"name": "gymnasium", "id": "own_worlds:Mixed-v0"}
            forger.add_demos([{"observations": [seen, seen | change], "actions": [0]}], world=world, demos="mixed.h5")
    np.savez("expert.npz", **episode)
    with pytest.raises(ForgerError, match=r"forger\.add_demos"):
        forger.import_demos(source="expert.npz", demos="other.h5")


def buffer(observations):
    ends = [False] * 5
    return EpisodeBuffer(
        observations=observations, actions=[0] * 5, rewards=[1.0] * 5, terminations=ends, truncations=ends
    )


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_minaris_bad_episode_is_skipped_by_name_and_what_it_says_of_its_world_is_used_or_refused(capsys):
    env = gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make("CartPole-v1", max_episode_steps=40_000))
    episodes = [buffer(np.zeros((rows, 4), "f")) for rows in (6, 5, 6)]
    minari.create_dataset_from_buffers("pole-v0", episodes, env)
    demos = forger.read_demos(forger.import_demos(source="pole-v0"))
    assert [demo.name for demo in demos] == ["pole-v0/0", "pole-v0/2"]
    assert "pole-v0/1, with 5 actions" in capsys.readouterr().out
    assert (
        demos.world_settings["arguments"]
        == {"max_episode_steps": demos.world_settings["max_steps"]}
        == {"max_episode_steps": 40_000}
    )
    minari.create_dataset_from_buffers("clipped-v0", episodes, gymnasium.wrappers.ClipReward(env, 0, 1))
    with pytest.raises(ForgerError, match="through ClipReward, which play wouldn't have"):
        forger.import_demos(source="clipped-v0", demos="other.h5")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("form", ["jpeg", "arrays", "arrays of an earlier release"])
def test_minaris_jpegs_of_codes_are_refused_and_its_arrays_are_exact(form):
    codes = np.random.default_rng(0).integers(0, 6, (6, 32, 32), "u1")
    declared = {"observation_space": spaces.Box(0, 255, (32, 32), "u1"), "action_space": spaces.Discrete(2)}
    minari.create_dataset_from_buffers("grid-v0", [buffer(codes)], jpeg_encoding=form == "jpeg", **declared)
    if "earlier" in form:
        facts = json.loads((path := Path("minari/grid-v0/data/metadata.json")).read_text())
        path.write_text(json.dumps({key: value for key, value in facts.items() if key != "jpeg_encoding"}))
    if form == "jpeg":
        with pytest.raises(ForgerError, match="jpeg_encoding=False"):
            forger.import_demos(source="grid-v0")
    else:
        assert np.array_equal(forger.read_demos(forger.import_demos(source="grid-v0"))[0].observations, codes)


@pytest.mark.parametrize(
    ("actions", "fault"),
    [
        ([0, 5, 8, 11, 1], None),
        ([0, 5, 7, 11, 1], "loses wood"),
        ([0, 4, 8, 11, 1], "gains wood"),
        ([0, 5, 8, 11, 2], "goes left"),
    ],
)
def test_a_crafter_recording_whose_actions_are_numbered_otherwise_is_refused(actions, fault):
    held = dict.fromkeys(("health", "food", "drink", "energy"), [9] * 5)
    held |= {"wood": [2, 3, 1, 0, 0], "wood_pickaxe": [0, 0, 0, 1, 1]}
    arrays = {f"ainventory_{item}": counts for item, counts in held.items()} | {"player_pos": [[9, 9]] * 4 + [[8, 9]]}
    np.savez("episode.npz", image=np.zeros((5, 64, 64, 3), "u1"), action=actions, reward=np.zeros(5), **arrays)
    if not fault:
        assert len(forger.read_demos(forger.import_demos(source="episode.npz"))) == 1
    else:
        with pytest.raises(ForgerError, match=f"{fault}.*another variant"):
            forger.import_demos(source="episode.npz")


def contents(path):
    with forger.read_demos(path) as demos:
        return [(d.name, d.images[:].tobytes(), d.actions.tolist(), d.rewards.tolist(), d.terminal) for d in demos]


def test_any_flipped_bit_of_a_store_is_noticed_or_harmless():
    rng = np.random.default_rng(0)
    for _ in range(2):  # adding to a store seals it anew
        episode = {"observations": rng.random((9, 4)) / 9, "actions": rng.integers(2, size=8)}
        forger.add_demos([episode], world=CARTPOLE)
    whole, sound, noticed = Path("demos.h5").read_bytes(), contents("demos.h5"), 0
    for place in [*rng.integers(len(whole), size=400), *range(-20, 0)]:
        damaged = bytearray(whole)
        damaged[place] ^= 1 << rng.integers(8)
        Path("flipped.h5").write_bytes(damaged)
        try:
            assert contents("flipped.h5") == sound
        except ForgerError as error:
            noticed += "checksum" in str(error)
    assert noticed >= 400


def test_a_store_that_was_edited_with_h5py_still_opens():
    forger.add_demos([{"observations": np.zeros((3, 4)), "actions": [0, 1]}], world=CARTPOLE)
    with h5py.File("demos.h5", "a") as file:
        file["episodes/000000/actions"][0] = 1
    assert forger.read_demos("demos.h5")[0].actions.tolist() == [1, 1]


@seeded
@given(
    names | st.sampled_from(["minecraft:oak_log", "wool:14", "craft:0", "no", "1", "😀"]),
    st.sampled_from(["json", "yaml"]),
)
def test_any_name_survives_a_chain_file_with_rules_or_without(name, form):
    made = f"{name}:block"
    rules = rules_from_data(
        {"version": 1, "goal": made, "gather": {name: {}}, "make": {made: {"verb": "make", "uses": {name: 1}}}}, ""
    )
    for chain, its_rules in [
        ((Subtask(name, 3),), NO_RULES),
        ((Subtask(name, 3), Subtask(made, 1, (Command("make", made),))), rules),
    ]:
        write_chain(chain, Path(f"chain.{form}"))
        assert read_chain(f"chain.{form}", its_rules) == chain


def test_odd_names_survive_every_command_and_stay_text():
    first, last = "=1+1 <b>${x}</b>/é", "_mod:oak.log"
    world = {"name": "custom", "id": "own_worlds:Named", "demonstrator": "own_worlds:press_the_lit", "max_steps": 4}
    forger.record(world=world, episodes=3, stumble=0, workers=1, **{"world.arguments.names": [first, last]})
    assert main(["extract", "--multirun", "targets=names,integers"]) == 0
    assert [*csv.reader(Path("runs/multirun/comparison.csv").read_text().splitlines())][1][-1] == f"'{first}:1 {last}:3"
    assert forger.extract(goal=last).chain == (Subtask(first, 1), Subtask(last, 3))
    forger.pretrain(updates=60, items=[first, last], run_dir="run", network={"hidden": 16}, learner={"batch_size": 32})
    result = forger.evaluate(weights="run/weights", run_dir="run", episodes=2, workers=1, trust=True)
    assert [*result["items"]] == [first, last] == [step.item for step in forger.load("run/weights").chain]
    page = Path("run/report.html").read_text()
    assert "&lt;b&gt;${x}" in page and "<b>${x}" not in page
    forger.inspect(source="run")


def test_running_out_of_memory_names_a_key_and_a_folder_that_cannot_be_written_is_refused_first(monkeypatch):
    forger.add_demos([{"observations": np.zeros((3, 4)), "actions": [0, 1]}], world=CARTPOLE)
    monkeypatch.setattr("forger.commands.pretrain.load_demonstrations", lambda *_: np.empty(2**60, np.uint8))
    with pytest.raises(ForgerError, match=r"not enough memory. Lower learner.batch_size"):
        forger.pretrain()
    with pytest.raises(ForgerError, match=r"Can't write in demos.h5/run.*run_dir="):
        forger.pretrain(run_dir="demos.h5/run")
