import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import crafter
import numpy as np
import pytest

import forger
from forger.agent.storage import read_weights, save_weights
from forger.errors import ForgerError


@pytest.fixture(scope="module")
def agent(tiny_run):
    return forger.load(tiny_run / "weights")


@pytest.fixture
def copy(tiny_run, tmp_path):
    return shutil.copytree(tiny_run / "weights", tmp_path / "weights")


def test_it_plays_stock_crafter_from_image_and_inventory(agent):
    env, inventory = crafter.Env(seed=1), None
    image = env.reset()
    agent.reset(seed=0)
    for _ in range(5):
        action = agent.act(image, inventory)
        assert type(action) is int
        image, _, _, info = env.step(action)
        inventory = info["inventory"]
    assert agent.subtask.item == "wood"


def test_threads_each_play_their_own_episode(agent, tiny_run):
    images = forger.read_demos(tiny_run / "demos.h5")[0].images[:30]

    def play(seed):
        agent.reset(seed)
        return [agent.act(image, {}) for image in images]

    with ThreadPoolExecutor(4) as threads:
        together = list(threads.map(play, range(8)))
    assert together == [play(seed) for seed in range(8)]
    assert len({*map(tuple, together)}) > 1


def test_a_batch_of_episodes_plays_as_each_does_alone_and_one_of_them_can_begin_anew(agent, tiny_run):
    images = forger.read_demos(tiny_run / "demos.h5")[0].images[:24].reshape(12, 2, 64, 64, 3)

    def alone(seed, frames, wood):
        agent.reset(seed)
        return [agent.act(image, {"wood": wood}) for image in frames]

    first, second = alone(3, images[:, 0], 0), alone(4, images[:6, 1], 9) + alone(5, images[6:, 1], 9)
    agent.reset([3, 4])
    together = [agent.act(pair, [{}, {"wood": 9}]) for pair in images[:6]]
    agent.reset(5, episode=1)
    together += [agent.act(list(pair), {"wood": np.array([0, 9])}) for pair in images[6:]]
    assert together == [list(pair) for pair in zip(first, second, strict=True)] and first != second
    assert agent.subtask[0].item == "wood" and agent.subtask[1] != agent.subtask[0]
    with pytest.raises(ForgerError, match="Give act as many observations"):
        agent.act(images[0, 0], [{}, {}])
    with pytest.raises(ForgerError, match="a number from 0 to 1"):
        agent.reset(episode=2)
    agent.reset()


def test_epsilon_can_change_between_calls_without_a_retrace(tiny_run, traces):
    agent, image = forger.load(tiny_run / "weights"), np.zeros((64, 64, 3), np.uint8)
    agent.control = replace(agent.control, temperature=0.0)
    agent.reset(0)
    assert agent.act(image, {}) == agent.q_values("wood", image[None]).argmax()
    agent.control = replace(agent.control, epsilon=1.0)
    assert len({agent.act(image, {}) for _ in range(140)}) == 17
    assert not traces


def test_bad_arguments_are_named(agent):
    with pytest.raises(ForgerError, match=r"must be uint8.*not float64"):
        agent.act(np.zeros((64, 64, 3)), {})
    with pytest.raises(ForgerError, match="Did you mean 'wood'"):
        agent.q_values("wod", np.zeros((1, 64, 64, 3), np.uint8))


def test_weights_are_saved_byte_for_byte_the_same(copy, tmp_path):
    save_weights(read_weights(copy), tmp_path / "again")
    assert {f.name: f.read_bytes() for f in copy.iterdir()} == {
        f.name: f.read_bytes() for f in (tmp_path / "again").iterdir()
    }


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 99}, "format version 99"),
        ({"actions": ["jump"]}, r"\['jump'\], but crafter has \['noop'"),
        ({"items": {}}, "no weights for wood"),
        ({"network": {"hidden": 7}}, "don't fit the network"),
        ({"network": {"name": "tile"}}, "unknown network 'tile'. Did you mean 'tiles'"),
        ({"trunk": 3}, "damaged"),
    ],
)
def test_a_manifest_that_does_not_fit_is_refused(copy, change, message):
    manifest = copy / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(ForgerError, match=message):
        forger.load(copy)


def test_missing_or_damaged_tensors_name_their_item(copy):
    (copy / "00-wood.h5").write_bytes(b"oops")
    with pytest.raises(ForgerError, match="weights of wood are damaged"):
        forger.load(copy)
    (copy / "00-wood.h5").unlink()
    with pytest.raises(ForgerError, match="weights of wood are missing"):
        forger.load(copy)
