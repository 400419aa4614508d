import json
import shutil

import numpy as np
import pytest
from helpers import blank_weights, q_values

import forger
from forger.agent.policy import PolicyState
from forger.agent.storage import read_weights
from forger.agent.subagents import SubAgents
from forger.algorithms import demo_frames
from forger.config.sections import WorkerSettings, WorldSettings
from forger.errors import ForgerError
from forger.worlds.crafter import ACTIONS, KIND
from forger.worlds.crafter.encoder import legend
from forger.worlds.crafter.encoder.map_encoder import MapEncoder
from forger.worlds.crafter.encoder.reading import read
from forger.worlds.crafter.encoder.sketch import AHEAD, BEHIND, FULL, LEFT, RIGHT, SKETCH
from forger.worlds.crafter.sim.screen import draw
from forger.worlds.crafter.sim.state import CREATURES, DIAMOND, GRASS, IRON, ME, WATER, X, Y, look
from forger.worlds.encoders import frames_of


@pytest.fixture
def meadow():
    """A world of grass with no creature in it. The player stands at (32, 32)."""
    world = KIND.start(WorldSettings(), 0)
    world.reset(0)
    world._state["ground"][:] = GRASS
    world._state["occupant"][:] = 0
    world._state["occupant"][32, 32] = world._state["last_creature"] = ME
    return world


def sketch_after(world, *moves):
    memory = MapEncoder()
    sketch = memory(draw(world._state, 1.0), world.inventory, None)
    for action in (ACTIONS.index(f"move_{move}") for move in moves):
        step = world.step(action)
        sketch = memory(step.observation, step.inventory, action)
    return sketch


def bearing(sketch, landmark):
    return SKETCH.parts(sketch).bearings[legend.LANDMARKS.index(landmark)].tolist()


def really_at(state, x, y):
    ground, who = look(state, x, y)
    return CREATURES[state["creatures"][who, 0]] if who else legend.MATERIALS[ground]


def test_tiles_are_read_and_moves_are_counted_through_a_night_of_play():
    wrong, unread, read_in_the_dark = [], [], 0
    for seed in range(3):
        world, rng, memory = KIND.start(WorldSettings(max_steps=300), 0), np.random.default_rng(seed), MapEncoder()
        scripted, step, action = KIND.demonstrator(None, rng), world.reset(seed), None
        while not step.ending:
            memory(step.observation, step.inventory, action)
            screen, (x, y) = read(step.observation), world._state["creatures"][ME, [X, Y]].tolist()
            assert (memory._x - 64, memory._y - 64) == (x - 32, y - 32)
            assert (screen.facing is None) == bool(world._state["sleeping"])
            for (column, row), kind in np.ndenumerate(screen.kinds):
                if screen.facing is None or (column, row) == (4, 3):
                    continue
                if not kind:
                    unread.append(screen.daylight)
                elif legend.KINDS[kind].split()[0] != really_at(world._state, x + column - 4, y + row - 3):
                    wrong.append(screen.daylight)
                read_in_the_dark += bool(kind) and screen.daylight < 0.2
            planned = scripted(step, action)
            action = int(rng.integers(7)) if rng.random() < 0.1 else planned
            step = world.step(action)
    assert max(wrong + unread) < 0.5, "by day every tile is read, and rightly"
    assert read_in_the_dark > 3000 and len(wrong) < read_in_the_dark / 200


def test_moves_are_counted_rightly_in_other_peoples_recordings(samples):
    for name in ("base.npz", "imp3.npz"):
        episode, memory, counted = np.load(samples / "crafter" / name), MapEncoder(), []
        for image, action in zip(episode["image"], [None, *episode["action"][1:]], strict=True):
            memory(image, {}, action)
            counted.append((memory._x - 64, memory._y - 64))
        assert np.array_equal(counted[1:], episode["player_pos"][1:] - 32)


def test_the_way_that_the_player_faces_is_at_the_top(meadow):
    meadow._state["ground"][35, 31] = DIAMOND
    parts = SKETCH.parts(sketch_after(meadow, "right"))
    assert np.argwhere(parts.tiles == legend.KINDS.index("diamond")).tolist() == [[2, 3]]  # two ahead, one left
    assert np.argwhere(parts.trail).tolist() == [[4, 4], [5, 4]]
    assert parts.facing.tolist() == [0, 1, 0, 0]


def test_what_was_seen_is_remembered_and_what_never_was_is_not_known(meadow):
    meadow._state["ground"][[28, 27], 32] = IRON, DIAMOND  # on the screen's edge, and just off it
    sketch = sketch_after(meadow, *["right"] * 6)
    assert legend.KINDS.index("iron") not in SKETCH.parts(sketch).tiles
    assert (bearing(sketch, "iron"), bearing(sketch, "diamond")) == ([0, 0, FULL, 0], [0, 0, 0, 0])


def test_walking_into_water_is_no_step(meadow):
    meadow._state["ground"][32, 31] = WATER
    parts = SKETCH.parts(sketch_after(meadow, "up", "up"))
    assert (parts.tiles[3, 4], parts.trail[4, 4], parts.trail.sum()) == (legend.KINDS.index("water"), 3, 3)


def test_a_flipped_sketch_is_that_of_the_mirrored_world(meadow):
    start = meadow.save()

    def sketch_with(side, way):
        meadow.restore(start)
        meadow._state["ground"][[32 + 3 * side, 32 - side], [30, 34]] = IRON, WATER
        return sketch_after(meadow, "up", way)

    one, other = sketch_with(1, "right")[None], sketch_with(-1, "left")[None]
    assert not np.array_equal(one, other)
    SKETCH.flip(one, np.array([0]))
    assert np.abs(one.astype(int) - other).max() <= 1  # sums in another order may round the other way


@pytest.mark.parametrize("network", ["sketch", "equivariant"])
def test_turning_the_world_turns_the_values_of_the_moves(meadow, network):
    subagents = SubAgents(blank_weights(name=network), ["wood"])
    sketches = np.repeat(sketch_after(meadow, "up")[None], 4, axis=0)
    for facing, sketch in enumerate(sketches):
        SKETCH.parts(sketch).facing[:] = np.eye(4)[facing]
    q, moves = q_values(subagents, "wood", sketches), [ACTIONS.index(move) for move in legend.MOVES]
    assert len(set(q[0, moves])) == 4
    assert q[1, moves] == pytest.approx(q[0, moves][[LEFT, AHEAD, RIGHT, BEHIND]], abs=1e-6)
    assert np.delete(q[1], moves) == pytest.approx(np.delete(q[0], moves), abs=1e-6)


def test_each_way_is_scored_by_the_same_weights_on_what_lies_that_way():
    subagents, rng = SubAgents(blank_weights(name="equivariant"), ["wood"]), np.random.default_rng(0)
    tensors = dict(zip(subagents.names, subagents.parameters["wood",], strict=True))
    for name in ("common.kernel", "advantage.kernel"):
        tensors[name][:] = 0
    tensors["first.kernel"][-4:] = tensors["score.kernel"][:, 1] = 0  # which alone tell the ways apart
    sketches = np.repeat(rng.integers(20, size=(1, *SKETCH.shape), dtype=np.uint8), 2, axis=0)
    before, after = map(SKETCH.parts, sketches)
    before.facing[:] = after.facing[:] = 1, 0, 0, 0
    after.tiles[:], after.trail[:] = np.rot90(before.tiles), np.rot90(before.trail)  # its right comes to be ahead
    after.bearings[:] = np.roll(before.bearings, -1, axis=1)
    q = q_values(subagents, "wood", sketches)
    leads = q[:, [*map(ACTIONS.index, legend.MOVES)]] - q[:, [ACTIONS.index("noop")]]
    assert np.ptp(leads[0]) > 0.01
    assert leads[1] == pytest.approx(leads[0, [RIGHT, BEHIND, LEFT, AHEAD]], abs=1e-5)


def test_play_and_demonstrations_give_the_same_sketches(tiny_run):
    weights, demo = read_weights(tiny_run / "weights"), forger.read_demos(tiny_run / "demos.h5")[0]
    player = PolicyState(weights, weights.items, weights.control, np.random.default_rng(0))
    for row, expected in enumerate(frames_of(demo, MapEncoder())):
        player.move = demo.actions[row - 1] if row else None
        player.decide(held := {item: counts[row] for item, counts in demo.inventory.items()})
        player.see(demo.images[row], held)
        assert np.array_equal(player.state(), expected)
    assert np.count_nonzero(SKETCH.parts(expected).trail) > 1


@pytest.mark.parametrize(
    ("world", "fix"), [(WorldSettings(frame_stack=2), "network=tiles"), (WorldSettings("minerl"), "network=general")]
)
def test_where_there_can_be_no_sketch_another_network_is_named(world, fix):
    with pytest.raises(ForgerError, match=fix):
        SubAgents(blank_weights("log:1" if world.name == "minerl" else "wood:1", world, name="sketch"), ["wood"])


def test_weights_of_a_later_sketch_are_refused(tiny_run, tmp_path):
    manifest = shutil.copytree(tiny_run / "weights", tmp_path / "weights") / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text())).replace('"sketch": 1', '"sketch": 2'))
    with pytest.raises(ForgerError, match=r"The encoder of .* version 2"):
        forger.load(manifest.parent)


def test_workers_read_a_store_into_the_same_sketches_in_the_same_order(tiny_run, monkeypatch):
    monkeypatch.setattr(demo_frames, "_FRAMES_A_WORKER", 10)
    weights = read_weights(tiny_run / "weights")
    with forger.read_demos(tiny_run / "demos.h5") as demos:
        here = [frames for _, frames in demo_frames.with_frames(demos, weights, None)]
        monkeypatch.setattr(demo_frames, "_frames", None)  # only a worker can read now
        apart = [frames for _, frames in demo_frames.with_frames(demos, weights, WorkerSettings(count=2))]
    assert len(here) == 5 and all(np.array_equal(*pair) for pair in zip(here, apart, strict=True))
