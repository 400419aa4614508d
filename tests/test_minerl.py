"""The real minerl client, against a loopback server."""

import contextlib
import importlib.util
import os
import shutil

import numpy as np
import pytest
from malmo_server import MalmoServer
from minerl_data import BUTTONS, obtain_arrays, write_trajectory

import forger
from forger.agent.storage import read_weights
from forger.chains.chain import Command
from forger.config.sections import WorldSettings
from forger.errors import ForgerError
from forger.worlds import world_kind

pytestmark = pytest.mark.skipif(
    not importlib.util.find_spec("minerl") and not os.environ.get("CI"),
    reason="the minerl client is not installed; run 'make install-minerl-client'",
)


PAPER = {"network": "minerl_dqfd", "learner": "paper"}
SMALL = {"network": {"channels": 4, "hidden": 4, "blocks": 0, "memory": False}, "learner.batch_size": 4}
FEW_UPDATES = {"item_updates": dict.fromkeys(["log", "cobblestone", "iron_ore", "diamond"], 1)}


def with_a_diamond(arrays):
    arrays["reward"][-1] = 1024
    return arrays


@pytest.fixture
def server():
    with MalmoServer() as server:
        yield server


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    """Import, extract and pretrain, with the paper's network."""
    folder = tmp_path_factory.mktemp("minerl")
    for number, layout in enumerate(["dollar", "underscore"]):
        write_trajectory(folder / "data" / layout, with_a_diamond(obtain_arrays(layout, number)))
    demos = forger.import_demos(source=folder / "data", demos=folder / "demos.h5")
    forger.extract(demos=demos, goal="diamond", chain=folder / "chain.yaml")
    return forger.pretrain(demos=demos, chain=folder / "chain.yaml", updates=6, run_dir=folder, **PAPER)


@pytest.fixture
def evaluate(weights, server, tmp_path):
    def evaluate(episodes=1, environment="MineRLObtainDiamond-v0", ports=(), **keys):
        world = {"id": environment, "ports": [server.port, *ports], "max_steps": 2000}
        return forger.evaluate(weights=weights, episodes=episodes, world=world, run_dir=tmp_path, **keys)

    return evaluate


@pytest.mark.parametrize(
    ("chain", "reward"), [(None, 1571), ("minerl-iron-pickaxe", 547), ("minerl-diamond", 1571), ("forger++", 1571)]
)
def test_each_chain_is_finished_in_a_cramped_tunnel_with_one_trip_for_logs(evaluate, server, chain, reward):
    result = evaluate(chain=chain)
    assert (result["mean_reward"], result["episodes"][0]["ending"]) == (reward, "goal")
    assert server.mission.trips[:3] == ["log", "cobblestone", "iron_ore"] and server.mission.trips.count("log") == 1


def test_strict_control_finishes_where_the_game_is_kind(evaluate, server):
    server.lag = server.is_cramped = False
    assert evaluate(chain="minerl-iron-pickaxe", control="strict")["mean_reward"] == 547


def test_the_stock_mission_would_lose_its_last_reward(server):
    import gym
    from minerl.env.malmo import InstanceManager

    InstanceManager.managed = False
    env = gym.make("MineRLTreechop-v0", instances=[game := InstanceManager.add_existing_instance(server.port)])
    env.seed(0)
    env.reset()
    total, done = 0, False
    while not done:
        _, reward, done, _ = env.step(env.action_space.noop() | {"attack": 1})
        total += reward
    env.close()
    InstanceManager._instance_pool.remove(game)
    assert total == 63


def test_the_iron_pickaxe_is_paid_for_and_ends_its_own_game_whatever_the_chain(evaluate):
    result = evaluate(environment="MineRLObtainIronPickaxe-v0")
    assert (result["mean_reward"], result["episodes"][0]["ending"]) == (547, "game over")


def test_the_doctor_tries_a_craft_and_a_placement_and_names_the_one_that_fails(server, monkeypatch):
    findings = forger.doctor(game="minerl", port=server.port)
    assert not any(finding.fix for finding in findings)
    assert {"craft planks works", "place crafting_table works", "nearbyCraft wooden_pickaxe works"} < {
        finding.found for finding in findings
    }
    monkeypatch.setattr("malmo_server.Mission._has_room", lambda *_: False)
    *_, last = forger.doctor(game="minerl", port=server.port)
    assert last.found == "place crafting_table has no effect" and last.fix


def test_an_episode_with_a_lost_connection_is_played_again_with_its_seed(evaluate, server):
    undisturbed = evaluate(episodes=2)
    first, second = server.seeds
    for faults in (["step", "info"], ["reset"]):
        server.faults, server.seeds = list(faults), []
        assert evaluate(episodes=2) == undisturbed
        assert server.seeds == [first] * (1 + len(faults)) + [second]


def test_forging_plays_minecraft_through_the_same_code(weights, server, tmp_path):
    keys = {"demos": weights.parent / "demos.h5", "world": {"ports": [server.port], "max_steps": 80}}
    online = {"updates_per_step": 0.1, "round": 1, "start": 2, "capacity": 100, "batch_size": 4}
    forger.forge(
        weights=weights, steps=100, validations=1, validation_episodes=1, online=online, run_dir=tmp_path, **keys
    )
    before, after = read_weights(weights), read_weights(tmp_path / "forging" / "last")
    assert not np.array_equal(before.items["log"]["value.bias"], after.items["log"]["value.bias"])
    assert len(set(server.seeds)) >= 3


def test_a_game_that_keeps_failing_is_an_error(evaluate, server):
    server.faults = ["reset"] * 3
    with pytest.raises(ForgerError, match="lost 3 times in a row"):
        evaluate()


def test_each_port_gets_a_worker(evaluate, server):
    with MalmoServer() as other:
        result = evaluate(episodes=4, ports=[other.port])
        assert sorted(server.seeds + other.seeds) == [episode["seed"] for episode in result["episodes"]]
    assert result["items"]["iron_pickaxe"]["rate"] == 1


def test_frames_are_upright_and_every_key_is_sent(server):
    kind = world_kind("minerl")
    world = kind.start(WorldSettings("minerl", id="MineRLObtainDiamond-v0", ports=[server.port]), 0)
    world.reset(np.int64(3))
    step = world.step(kind.encode(6, Command("nearbySmelt", "iron_ingot"), np.random.default_rng(0)))
    world.close()
    sent = server.last_commands
    assert (step.observation[0, 0, 0], step.observation[-1, 0, 0], server.seeds) == (1, 0, [3])
    assert {button: sent[button] for button in BUTTONS} == {
        b: str(int(b in ("forward", "jump", "attack"))) for b in BUTTONS
    }
    assert (sent["smeltNearby"], sent["craft"]) == ("iron_ingot", "none")


def test_the_treechop_recipe_is_paid_for_its_last_log(server, tmp_path):
    arrays = {
        key: array for key, array in obtain_arrays().items() if key.removeprefix("action$") in (*BUTTONS, "camera")
    }
    write_trajectory(tmp_path / "data", arrays | {"reward": np.arange(len(arrays["action$jump"])) % 9 == 8})
    keys = {"world.ports": [server.port], "pretrain.updates": 2, "evaluate.episodes": 1, **SMALL}
    result = forger.run(recipe="minerl-treechop", source=tmp_path / "data", run_dir=tmp_path / "run", **keys)
    assert (result["mean_reward"], result["episodes"][0]["ending"]) == (64, "goal")
    assert read_weights(tmp_path / "run/weights").network.name == "general"


def test_the_papers_diamond_recipe_forges_logs_in_treechop_and_then_the_chain(server, weights, tmp_path):
    keys = {"world.ports": [server.port], "pretrain": FEW_UPDATES, "evaluate.episodes": 1, "warm_up.steps": 50}
    keys |= {
        "forge": {"steps": 50, "validations": 1, "validation_episodes": 1},
        "online": {"round": 1, "start": 5, "capacity": 5000},
    }
    result = forger.run(recipe="minerl-diamond-paper", demos=weights.parent / "demos.h5", run_dir=tmp_path, **keys)
    assert (result["mean_reward"], result["items"]["diamond"]["rate"]) == (1571, 1)
    first = read_weights(tmp_path / "warm-up/weights")
    assert (first.world.id, first.training["forge_settings"]["items"]) == ("MineRLTreechop-v0", ["log"])


def test_the_originals_weights_play_the_forger_plus_plus_chain(checkpoints, server, tmp_path):
    for item in ("log", "cobblestone", "iron_ore", "diamond"):
        shutil.copytree(checkpoints / "minerl_dqfd", tmp_path / "weights" / item)
    result = forger.evaluate(weights=tmp_path / "weights", episodes=1, world={"ports": [server.port]}, run_dir=tmp_path)
    assert (result["chain"][0], result["mean_reward"]) == ("log:7", 1571)


def test_vectorobf_is_played_through_the_real_client(server):
    settings = WorldSettings("minerl-obf", 50, id="MineRLObtainDiamondVectorObf-v0", ports=[server.port])
    kind = world_kind(settings)
    with contextlib.closing(kind.start(settings, 0)) as world:
        world.reset(3)
        step = world.step(kind.encode((0.5,) * 64, None, None))
    assert kind.layout.observation_of(step.observation)["vector"].any() and "camera" in server.last_commands
