"""Real action spaces, the table that stands for them, and text among the observations."""

import json
from pathlib import Path

import gymnasium
import numpy as np
import own_worlds
import pytest
from gymnasium import spaces

import forger
from forger.demos.action_table import ActionTable
from forger.demos.layout import Layout
from forger.worlds.own.spaces import actions_of, layout_of

SPACES = [
    spaces.MultiBinary(3),
    spaces.MultiBinary([2, 2]),
    spaces.MultiDiscrete([3, 4], start=[-1, 2]),
    spaces.Box(-np.inf, np.inf, (2, 3)),
    spaces.Box(0, 1, (), np.float32),
    spaces.Box(-9, 9, (2,), np.int16),
    spaces.Tuple([spaces.Discrete(3, start=1), spaces.Dict(b=spaces.Box(0, 1, (1,)), a=spaces.MultiBinary(2))]),
]
SMALL = {"network.hidden": 32, "learner.batch_size": 64, "trust": True, "tune": []}


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("space", SPACES, ids=str)
def test_an_action_comes_back_from_a_store_as_it_was(space):
    controls = Layout.from_json(layout_of(spaces.Discrete(2), space, []).to_json()).controls
    space.seed(0)
    for _ in range(5):
        back = controls.unpack(controls.pack(action := space.sample()))
        assert back in space and np.array_equal(spaces.flatten(space, back), spaces.flatten(space, action))
        assert controls.unpack(controls.random_move(space.np_random)) in space


def test_a_table_has_each_combination_and_keeps_values_that_are_hit_exactly():
    space = spaces.Dict(jump=spaces.Discrete(2), hands=spaces.MultiBinary(3), camera=spaces.Box(-9, 9, (2,)))
    controls = actions_of(space)["controls"]
    still, turned, jump = [0, 0, 0, 0, 0, 0], [0, -5, 1, 0, 1, 0], [0, 0, 0, 0, 0, 1]
    actions = np.float32([still] * 9 + [[0.1, 0, 0, 0, 0, 0]] + [[8, 0, 0, 0, 0, 0]] * 5 + [turned] * 4 + [jump])
    table = ActionTable.fit(controls, actions, clusters=2)
    assert table.names == ("camera=(0,-5) hands=0+2", "noop", "jump", "camera=(8,0)")
    assert table.nearest(np.float32([[7, 1, 0, 0, 0, 0], [8, 0, 0, 0, 0, 1], [8, 0, 1, 0, 1, 0]])).tolist() == [3, 2, 0]
    error = 0.1 / actions[:, 0].std() / 40**0.5
    assert f"0.0% of the steps, and has a root mean square error of {error:.1%}" in table.error_on(actions)
    assert "of 50.0% of the steps" in table.error_on(np.float32([jump, [0, 0, 1, 1, 1, 1]]))
    with pytest.raises(forger.ForgerError, match="Every demonstrated action is jump"):
        ActionTable.fit(controls, np.float32([jump] * 3), 8)


def test_an_agent_learns_real_controls_from_a_mission_and_gives_the_worlds_own_action(capsys):
    world = {"name": "gymnasium", "id": "own_worlds:Crane-v0", "demonstrator": "own_worlds:work_the_crane"}
    budget = {"forge.steps": 60, "forge.validation_episodes": 2, "online.start": 5, "online.batch_size": 64}
    sizes = {"record.episodes": 30, "pretrain.updates": 200, "evaluate.episodes": 10, "network.hidden": 32}
    result = forger.run(world=world, run_dir="run", workers=1, **sizes, **budget)
    assert result["mean_reward"] > 3.5 and "The table of 33 actions" in capsys.readouterr().out
    manifest = json.loads(Path("run/weights/manifest.json").read_text())
    assert sum("grab" in name for name in manifest["actions"]) in range(10, 24)
    assert forger.read_demos("run/demos.h5")[0].observations["mission"][0] in own_worlds.Crane.MISSIONS

    env, agent = gymnasium.make("Crane-v0"), forger.load(forger.export(weights="run/weights", trust=True))
    agent.reset(seed=0)
    paid = []
    for seed in range(40):
        action = agent.act(env.reset(seed=seed)[0])
        assert action in env.action_space
        paid.append(env.step(action)[1])
    assert np.mean(paid) > 0.75


def test_an_encoder_is_handed_the_text():
    world = {"name": "gymnasium", "id": "own_worlds:Crane-v0", "demonstrator": "own_worlds:work_the_crane"}
    forger.record(world=world, episodes=3, workers=1)
    weights = forger.pretrain(updates=1, world={"encoder": "own_worlds:Listener"}, **SMALL)
    forger.load(weights, trust=True).act({"mission": "Größe", "crate": [0.5]})
    assert own_worlds.Listener.heard == {*own_worlds.Crane.MISSIONS, "Größe"}
    with pytest.raises(forger.ForgerError, match="at most 1,024 bytes"):
        forger.load(weights, trust=True).act({"mission": "a" * 1025, "crate": [0.5]})


def test_arrays_need_no_simulator_and_the_world_can_be_named_later():
    rng = np.random.default_rng(0)
    episode = {"observations": rng.uniform(-1, 1, (9, 3)), "actions": rng.uniform(-2, 2, (8, 1))}
    forger.add_demos([episode], world="gymnasium")
    weights = forger.pretrain(updates=1, **SMALL)
    manifest = json.loads((weights / "manifest.json").read_text())
    assert not manifest["network"]["memory"] and manifest["training"]["settings"]["learner"]["weight_decay"] == 0
    assert forger.evaluate(weights=weights, episodes=1, workers=1, world={"id": "Pendulum-v1"})["mean_reward"] < 0

    space = spaces.Dict(fire=spaces.MultiBinary(2), gear=spaces.Discrete(3))
    listed = [{"fire": [1, 0], "gear": 2}, {"fire": [0, 0], "gear": 0}]
    world, seen = {"name": "gymnasium", "id": "NotInstalled-v0"}, np.zeros((3, 2))
    forms = [{"observations": seen, "actions": one} for one in (listed, {"fire": [[1, 0], [0, 0]], "gear": [2, 0]})]
    store = forger.add_demos(forms, action_space=space, world=world, demos="dict.h5")
    assert [demo.actions.tolist() for demo in forger.read_demos(store)] == [[[1, 0, 2], [0, 0, 0]]] * 2
    with pytest.raises(forger.ForgerError, match="action at gear must be whole and from 0 to 2"):
        forger.add_demos([{"observations": seen[:2], "actions": [{"fire": [0, 0], "gear": 3}]}], demos=store)


def test_a_store_with_one_action_throughout_can_be_inspected(capsys):
    forger.add_demos([{"observations": np.arange(9.0)[:, None], "actions": np.full((8, 1), 0.5)}], world="gymnasium")
    forger.inspect(source="demos.h5")
    assert "Every demonstrated action is" in (said := capsys.readouterr().out) and "an episode to a row" in said


def test_minari_datasets_with_real_controls_and_text_import(tmp_path, monkeypatch):
    import minari

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env = gymnasium.make("Crane-v0")
    seen, taken = [env.reset(seed=0)[0]], []
    for _ in range(4):
        taken.append(own_worlds.work_the_crane(env, seen[-1]))
        seen.append(env.step(taken[-1])[0])
    columns = [{key: [row[key] for row in rows] for key in rows[0]} for rows in (seen, taken)]
    episode = minari.data_collector.EpisodeBuffer(0, 0, None, *columns, [1.0] * 4, [0, 0, 0, 1], [0] * 4)
    with pytest.warns(UserWarning):
        minari.create_dataset_from_buffers("crane/scripted-v0", [episode], env)
    (demo,) = forger.read_demos(forger.import_demos(source="crane/scripted-v0"))
    assert demo.actions.tolist() == [[action["arm"][0], action["grab"]] for action in taken]
    assert demo.observations["mission"] == columns[0]["mission"]
