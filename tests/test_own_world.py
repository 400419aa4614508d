import json
import runpy
import shutil
from pathlib import Path

import minari
import numpy as np
import own_worlds
import pytest

import forger
from forger.agent.storage import read_weights
from forger.chains.forms import to_tokens
from forger.config.sections import WorldSettings
from forger.errors import ForgerError
from forger.worlds import world_kind

EXAMPLES = Path(__file__).parents[1] / "examples"
MIXED = {"name": "gymnasium", "id": "own_worlds:Mixed-v0", "demonstrator": "own_worlds:pick_berries"}
LIGHTS = {"name": "custom", "id": "own_worlds:Lights"}
CARTPOLE = {"name": "gymnasium", "id": "CartPole-v1"}


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))


@pytest.mark.parametrize("inventory", ["observation.bag", "info.counts", "info.counts.berry"])
def test_every_part_of_an_observation_and_the_inventory_reach_the_store(inventory):
    demo = forger.read_demos(forger.record(world=MIXED | {"inventory": inventory}, episodes=1, stumble=0))[0]
    first, _ = own_worlds.Mixed().reset(demo.seed)
    assert (demo.inventory["berry"].tolist(), demo.actions.tolist(), demo.terminal) == ([0, 1, 2, 3], [1, 1, 1], True)
    seen = demo.observations
    for name, value in {"view": first["view"], "grid": first["grid"], "pose.0": first["pose"][0]}.items():
        assert np.array_equal(seen[name][0], value)
    assert seen["bag.berry"].tolist() == [0, 1, 2, 3]


def test_the_network_unpacks_a_stack_of_frames_into_the_parts_that_went_in():
    from forger.networks.parts import unpack
    from forger.replay.preprocess import join

    layout, env = world_kind(WorldSettings(**MIXED)).layout, own_worlds.Mixed()
    older, newer = env.reset(0)[0], env.step(6)[0]
    state = join(np.stack([layout.pack(older), layout.pack(newer)]))
    berry, grid, pose, _, view = (array.numpy()[0] for array in unpack(state[None], layout, 2))
    assert berry.tolist() == [0, 1]
    assert np.array_equal(grid, np.dstack([older["grid"], newer["grid"]]))
    assert np.array_equal(view, np.dstack([older["view"], newer["view"]]))
    assert np.array_equal(pose, [*older["pose"][0], *newer["pose"][0]])


def test_a_gymnasium_world_with_no_rules_runs_from_its_demonstrator_to_a_report(capsys):
    world = MIXED | {"inventory": "observation.bag", "max_steps": 5}
    sizes = {"record": {"episodes": 4}, "pretrain": {"updates": 40}, "evaluate": {"episodes": 3}}
    result = forger.run(world=world, network={"hidden": 16}, run_dir="run", workers=1, **sizes)
    assert (result["chain"], [episode["ending"] for episode in result["episodes"]]) == (["berry:3"], ["goal"] * 3)
    verdict = forger.check(chain="run/chain.json", world="gymnasium")
    assert verdict.ok and "no knowing" in verdict.warnings[0]

    agent, (observation, _) = forger.load("run/weights"), own_worlds.Mixed().reset(0)
    agent.reset(seed=0)
    assert agent.act(observation, {"berry": 0}) == 6
    assert agent.q_values("berry", [observation] * 2).argmax(axis=1).tolist() == [1, 1]
    with pytest.raises(ForgerError, match=r"name code to run: world.id=own_worlds:Mixed-v0.*trust=true"):
        forger.evaluate(weights="run/weights")
    with pytest.raises(ForgerError, match=r"CartPole-v1 has observation \(vector of 4\) and 2 actions, but .*grid"):
        forger.evaluate(weights="run/weights", world={"id": "CartPole-v1"}, workers=1)


@pytest.mark.parametrize(
    ("world", "message"),
    [
        ({"id": "Unlearnable-v0", "arguments": {"part": "action_space"}}, "can't be learned"),
        ({"id": "CartPol-v1"}, "Did you mean: `CartPole`"),
        ({"id": None}, "needs an environment"),
        ({"id": "Unlearnable-v0", "arguments": {"part": "observation_space"}}, r"list is a Sequence.*world.observe="),
        (MIXED | {"observe": ["veiw"]}, "Did you mean 'view'"),
        (MIXED | {"inventory": "bag"}, "as rewards, observation.KEY"),
        (MIXED | {"inventory": "info.count"}, "Did you mean 'counts'"),
        (MIXED | {"inventory": "observation.grid"}, "one whole number"),
        (MIXED | {"demonstrator": "own_worlds:pick_berry"}, "Did you mean 'pick_berries'"),
        (MIXED | {"demonstrator": "nothing.py:play"}, "there is no file nothing.py"),
        (LIGHTS | {"id": "builtins:dict"}, "has no actions or reset or step"),
        (LIGHTS | {"arguments": {"lamps": 2}}, "Check world.arguments="),
        (LIGHTS, "world.demonstrator=FILE.py:FUNCTION"),
    ],
)
def test_what_cannot_work_is_refused_with_the_reason(world, message):
    with pytest.raises(ForgerError, match=message):
        forger.record(world={"name": "gymnasium"} | world, episodes=1)
    assert not Path("demos.h5").exists()


@pytest.fixture
def cartpole():
    runpy.run_path(str(EXAMPLES / "cartpole.py"), run_name="__main__")
    return minari.load_dataset("cartpole/scripted-v0")


def test_a_minari_dataset_is_imported_by_name_folder_or_zip(cartpole):
    archive = shutil.make_archive("datasets", "zip", "minari")
    for number, source in enumerate(["cartpole/scripted-v0", "minari", "minari/cartpole/scripted-v0/data", archive]):
        demos = forger.read_demos(forger.import_demos(source=source, demos=f"{number}.h5"))
        assert (len(demos), demos.is_flat, demos.world_settings["id"]) == (20, True, "CartPole-v1")
        assert np.array_equal(demos[3].observations, cartpole[3].observations)
        assert np.array_equal(demos[3].actions, cartpole[3].actions)
        assert (demos[3].rewards.sum(), demos[3].terminal) == (500, False)
    assert len(forger.read_demos(forger.import_demos(source="minari", demos="0.h5", world=CARTPOLE))) == 20
    with pytest.raises(ForgerError, match="has no inventory, so it has no chain"):
        forger.extract(demos="0.h5")


def test_importing_runs_no_code_that_a_minari_dataset_names(cartpole):
    path = Path("minari/cartpole/scripted-v0/data/metadata.json")
    facts = json.loads(path.read_text())
    spec = json.loads(facts["env_spec"]) | {"entry_point": "os:mkdir", "kwargs": {"path": "ran"}}
    del facts["action_space"]
    path.write_text(json.dumps(facts | {"env_spec": json.dumps(spec)}))
    with pytest.raises(ForgerError, match="has no spaces"):
        forger.import_demos(source="minari")
    assert not Path("ran").exists()


def test_a_minari_datasets_inventory_is_read_by_the_users_function(cartpole):
    Path("mine.py").write_text("def steps(seen, reward, info, held): return {'step': held.get('step', 0) + reward}")
    demos = forger.read_demos(forger.import_demos(source="minari", world={"inventory": "mine.py:steps"}))
    assert demos[0].inventory["step"].tolist() == list(range(501))


def test_episodes_are_added_from_arrays_and_a_bad_one_adds_none():
    good = {"observations": np.eye(3), "actions": [0, 1], "inventory": {"coin": [0, 1, 2]}, "terminal": True}
    forger.add_demos([good, good | {"observations": list(np.eye(3)), "name": "listed"}], world=LIGHTS)
    for change, message in [
        ({"actions": [0, 3]}, "whole and from 0 to 2"),
        ({"observations": np.eye(3)[:2]}, r"shape \(3, ...\), not \(2, ...\)"),
        ({"observations": np.full((3, 3), np.nan)}, "must be finite"),
        ({"inventory": {"coin": [0]}}, r"coin.*shape \(3,\)"),
        ({"reward": [0, 0]}, "Did you mean 'rewards'"),
    ]:
        with pytest.raises(ForgerError, match=f"episode 1.*{message}"):
            forger.add_demos([good, good | change], world=LIGHTS)
    with pytest.raises(ForgerError, match="holds custom episodes, not gymnasium"):
        forger.add_demos([], world=CARTPOLE)
    demos = forger.read_demos("demos.h5")
    assert [demo.name for demo in demos] == ["episode 0", "listed"]
    assert np.array_equal(demos[1].observations, np.eye(3))
    assert to_tokens(forger.extract().chain) == ["coin:2"]


def test_a_users_trunk_is_seeded_saved_and_loaded_only_with_trust():
    forger.add_demos([{"observations": np.eye(4)[:3], "actions": [0, 1]}], world=CARTPOLE)
    keys = {"network": {"trunk": "own_worlds:trunk", "hidden": 32}, "learner": {"batch_size": 16}, "updates": 100}
    first, second = (read_weights(forger.pretrain(run_dir=folder, **keys)) for folder in "ab")
    assert first.fingerprint() == second.fingerprint()
    assert first.trunk["trunk.kernel1"].shape == (7, 7)
    with pytest.raises(ForgerError, match="trust=true"):
        forger.load("a/weights")
    assert forger.load("a/weights", trust=True).q_values("reward", np.eye(4)[:2]).argmax(axis=1).tolist() == [0, 1]
    with pytest.raises(ForgerError, match="keeps state"):
        forger.pretrain(network={"trunk": "own_worlds:forgetful_trunk"})


@pytest.mark.parametrize(
    "online", [{"loss": "ppo"}, {"loss": "dqfd", "td_share": 1, "temperature": 0, "epsilon": 1}], ids=str
)
def test_forging_learns_a_small_task_from_its_rewards_alone(online):
    Path("chain.json").write_text('["coin:5"]')
    keys = {"world": LIGHTS, "chain": "chain.json", "network": {"hidden": 32, "memory": False}}
    online = online | {"n_step": 1, "optimiser": "adam"}
    schedule = {"batch_size": 32, "updates_per_step": 0.3, "learning_rate": 3e-3, "start": 20}
    weights = forger.forge(demos=None, weights=None, steps=1500, validations=1, online=online | schedule, **keys)
    before, after = read_weights(weights).training["validation"]
    assert before["rates"]["coin"] < 0.1 and after["rates"]["coin"] > 0.5  # of all five
    assert forger.evaluate(weights=weights, trust=True, episodes=160, workers=1)["items"]["coin"]["rate"] > 0.98
    assert forger.load(weights).q_values("coin", np.eye(3)).argmax(axis=1).tolist() == [0, 1, 2]


def test_a_new_agent_is_forged_with_a_store_that_shows_what_its_observations_are():
    world = {"name": "custom", "id": "own_worlds:Shelf", "max_steps": 6}
    demos = forger.record(world=world | {"demonstrator": "own_worlds:clear_the_shelf"}, episodes=2, workers=1)
    forger.extract(goal="pot")
    keys = {"world": world, "chain": "chain.json", "network.hidden": 32, "online.start": 20, "workers": 1}
    weights = forger.forge(demos=demos, weights=None, steps=200, validation_episodes=1, **keys)
    assert read_weights(weights).training["forge_settings"]["updates"] > 0
