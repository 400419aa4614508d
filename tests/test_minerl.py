"""The real minerl client, against a loopback server."""

import importlib.util
import os
import shutil

import numpy as np
import pytest
from malmo_server import MalmoServer
from minerl_data import BUTTONS, obtain_arrays, write_trajectory

import forger
from forger.agent.weights import read_weights
from forger.chains.chain import Command
from forger.config.sections import WorldSettings
from forger.errors import ForgerError
from forger.worlds import world_kind

pytestmark = pytest.mark.skipif(
    not importlib.util.find_spec("minerl") and not os.environ.get("CI"),
    reason="the minerl client is not installed; run 'make install-minerl-client'",
)


@pytest.fixture
def server():
    with MalmoServer() as server:
        yield server


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    """Import, extract and pretrain, with the paper's network."""
    folder = tmp_path_factory.mktemp("minerl")
    for number, layout in enumerate(["dollar", "underscore"]):
        write_trajectory(folder / "data" / layout, obtain_arrays(layout, number))
    demos = forger.import_demos(source=folder / "data", demos=folder / "demos.h5")
    forger.extract(demos=demos, goal="iron_pickaxe", chain=folder / "chain.yaml")
    return forger.pretrain(demos=demos, chain=folder / "chain.yaml", updates=6, run_dir=folder)


@pytest.fixture
def evaluate(weights, server, tmp_path):
    def evaluate(episodes=1, environment="MineRLObtainDiamond-v0", ports=(), **keys):
        world = {"id": environment, "ports": [server.port, *ports], "max_steps": 600}
        return forger.evaluate(weights=weights, episodes=episodes, world=world, run_dir=tmp_path, **keys)

    return evaluate


@pytest.mark.parametrize("chain", [None, "minerl-iron-pickaxe"])
@pytest.mark.parametrize(("mode", "lag"), [("adaptive", True), ("strict", False)])
def test_the_extracted_chain_reaches_the_iron_pickaxe(evaluate, server, chain, mode, lag):
    server.lag = lag
    result = evaluate(chain=chain, control=mode)
    assert (result["mean_reward"], result["episodes"][0]["ending"]) == (547, "goal")


def test_the_iron_pickaxe_counts_though_its_craft_ends_the_game_first(evaluate):
    assert evaluate(environment="MineRLObtainIronPickaxe-v0")["items"]["iron_pickaxe"]["rate"] == 1


def test_an_episode_with_a_lost_connection_is_played_again_with_its_seed(evaluate, server):
    undisturbed = evaluate(episodes=2)
    first, second = server.seeds
    for faults in (["step", "info"], ["reset"]):
        server.faults, server.seeds = list(faults), []
        assert evaluate(episodes=2) == undisturbed
        assert server.seeds == [first] * (1 + len(faults)) + [second]


def test_forging_plays_minecraft_through_the_same_code(weights, server, tmp_path):
    keys = {"demos": weights.parent / "demos.h5", "world": {"ports": [server.port], "max_steps": 80}}
    online = {"round": 1, "start": 2, "capacity": 100, "batch_size": 4}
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
    assert (step.image[0, 0, 0], step.image[-1, 0, 0], server.seeds) == (1, 0, [3])
    assert {button: sent[button] for button in BUTTONS} == {
        b: str(int(b in ("forward", "jump", "attack"))) for b in BUTTONS
    }
    assert (sent["smeltNearby"], sent["craft"]) == ("iron_ingot", "none")


def test_the_treechop_recipe_trains_and_plays_one_flat_agent(server, tmp_path):
    arrays = {
        key: array for key, array in obtain_arrays().items() if key.removeprefix("action$") in (*BUTTONS, "camera")
    }
    write_trajectory(tmp_path / "data", arrays | {"reward": np.arange(len(arrays["action$jump"])) % 9 == 8})
    result = forger.run(
        recipe="minerl-treechop",
        source=tmp_path / "data",
        run_dir=tmp_path / "run",
        world={"ports": [server.port]},
        pretrain={"updates": 2},
        evaluate={"episodes": 1},
    )
    assert (result["mean_reward"], result["episodes"][0]["ending"]) == (64, "goal")


def test_the_diamond_recipe_reaches_a_diamond_that_only_the_reward_shows(server, tmp_path):
    arrays = obtain_arrays()
    arrays["reward"][-1] = 1024
    write_trajectory(tmp_path / "data", arrays)
    result = forger.run(
        recipe="minerl-diamond",
        source=tmp_path / "data",
        run_dir=tmp_path / "run",
        world={"ports": [server.port]},
        pretrain={"item_updates": dict.fromkeys(["log", "cobblestone", "iron_ore", "diamond"], 1)},
        evaluate={"episodes": 1},
    )
    assert (result["mean_reward"], result["items"]["diamond"]["rate"]) == (1571, 1)


def test_the_originals_weights_play_the_forger_plus_plus_chain(checkpoints, server, tmp_path):
    for item in ("log", "cobblestone", "iron_ore", "diamond"):
        shutil.copytree(checkpoints / "minerl_dqfd", tmp_path / "weights" / item)
    result = forger.evaluate(weights=tmp_path / "weights", episodes=1, world={"ports": [server.port]}, run_dir=tmp_path)
    assert (result["chain"][0], result["mean_reward"]) == ("log:7", 1571)
