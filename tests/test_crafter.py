import crafter
import numpy as np
import pytest

import forger
from forger.config.sections import WorldSettings
from forger.worlds import world_kind
from forger.worlds.crafter.sim.state import CREATURES, ITEMS, LAVA, ME, occupy
from forger.worlds.seeds import MAX_EPISODES, MAX_SEED, world_seeds

KIND = world_kind("crafter")


class OrderedStock(crafter.Env):
    """Stock Crafter, with its one unordered choice put in our order."""

    def _balance_chunk(self, chunk, objs):
        super()._balance_chunk(chunk, sorted(objs, key=lambda creature: tuple(creature.pos)))


def assert_same_world(ours, stock):
    state = ours._state
    assert np.array_equal(state["ground"], stock._world._mat_map)
    assert [(CREATURES[kind], x, y) for kind, x, y in state["creatures"][1 : state["last_creature"] + 1, :3]] == [
        (type(creature).__name__.lower(), *creature.pos) for creature in stock._world.objects
    ]
    _, words, position, *_ = stock._world.random.get_state()
    assert state["next_word"] == position and np.array_equal(state["words"], words)


@pytest.mark.parametrize(("seed", "corner"), [(0, None), (1, None), (3 * 10**16, None), (5, (0, 1)), (6, (63, 62))])
def test_our_game_has_the_worlds_rules_and_pixels_of_the_stock_one(seed, corner):
    play_beside_stock(seed, corner)


def play_beside_stock(seed, corner, steps=450):
    """The demonstrator and random keys take turns through a night, kept alive and supplied. Returns what they did."""
    ours, stock, rng = KIND.start(WorldSettings(max_steps=10**6), 0), OrderedStock(seed=seed), np.random.default_rng(0)
    step, action = ours.reset(seed), None
    assert np.array_equal(step.observation, stock.reset())
    if corner:
        stock._world.move(stock._player, corner)
        ours._state["occupant"][32, 32] = 0
        occupy(ours._state, ME, *corner)
    scripted = KIND.demonstrator(ours, rng)
    for number in range(steps):
        gifts = {"health": 9} if ours.inventory["health"] < 3 else {}
        if number % 100 == 99:
            gifts |= dict.fromkeys(("wood", "stone", "coal", "iron", "sapling"), 7)
        for item, count in gifts.items():
            ours._state["inventory"][ITEMS.index(item)] = stock._player.inventory[item] = count
        stock._last_health = stock._player.health
        planned = scripted(step, action)
        action = int(rng.integers(17)) if number % 50 > 35 else planned
        step, (image, reward, done, info) = ours.step(action), stock.step(action)
        assert np.array_equal(step.observation, image)
        assert (step.reward, step.terminal, step.inventory) == (reward, done, info["inventory"])
    assert_same_world(ours, stock)
    return {name for name, count in info["achievements"].items() if count}


def test_a_restored_world_plays_on_as_it_did_the_first_time():
    world, actions = KIND.start(WorldSettings(max_steps=40), 0), np.random.default_rng(0).integers(6, size=30)
    world.reset(3)
    for action in actions[:10]:
        world.step(action)
    saved = world.save()
    first = [world.step(action) for action in actions]
    world.reset(4)
    world.restore(saved)
    for action, expected in zip(actions, first, strict=True):
        step = world.step(action)
        assert np.array_equal(step.observation, expected.observation) and step[1:] == expected[1:]
    assert step.ending == "time limit"


def test_our_rules_and_actions_are_crafters(crafter_rules):
    data = crafter.constants
    assert list(KIND.actions) == data.actions
    assert crafter_rules.place == {name: row["uses"] for name, row in data.place.items()}
    assert {name: (r.uses, r.near, r.gives) for name, r in crafter_rules.make.items()} == {
        name: (row["uses"], row["nearby"], row["gives"]) for name, row in data.make.items()
    }
    tools = {item: list(row["require"]) for row in data.collect.values() for item in row["receive"] if item != "drink"}
    assert {item: source.tools for item, source in crafter_rules.gather.items()} == tools


def test_the_demonstrator_mines_diamonds_with_no_world_to_look_into():
    world, diamonds = KIND.start(WorldSettings(max_steps=1000), 0), 0
    for seed in world_seeds("demonstration", 0, 8):
        scripted, step, action = KIND.demonstrator(None, np.random.default_rng(seed)), world.reset(seed), None
        while not (step.ending or step.inventory["diamond"]):
            action = scripted(step, action)
            step = world.step(action)
        diamonds += step.inventory["diamond"]
    assert diamonds >= 4


def test_a_time_limit_is_not_terminal_and_a_death_is():
    world = KIND.start(WorldSettings(max_steps=2), 0)
    world.reset(0)
    assert [(step.ending, step.terminal) for step in (world.step(0), world.step(0))] == [
        (None, False),
        ("time limit", False),
    ]
    world._state["ground"][31, 32] = LAVA
    step = world.step(KIND.actions.index("move_left"))
    assert (step.ending, step.terminal) == ("died (lava)", True)


def test_recording_is_the_same_with_any_number_of_workers_and_adds_only_what_is_missing(tiny_run, tmp_path):
    keys = {"demos": tmp_path / "d.h5", "goal": "stone_pickaxe", "world": {"max_steps": 100}}
    forger.record(episodes=2, workers=2, **keys)
    demos = forger.read_demos(forger.record(episodes=3, workers=1, **keys))
    assert len(demos) == 3
    for ours, theirs in zip(demos, forger.read_demos(tiny_run / "demos.h5"), strict=False):
        assert np.array_equal(ours.images, theirs.images)
        assert ours.source == "scripted" and ours.ignored.any()


def test_corrupt_actions_are_not_marked(tmp_path):
    keys = {"demos": tmp_path / "d.h5", "episodes": 1, "stumble": 0, "world": {"max_steps": 30}}
    forger.record(**keys)
    clean, flawed = forger.read_demos(forger.record(corrupt=1, **keys))
    assert len(set(flawed.actions)) > 10 > len(set(clean.actions)) and not flawed.ignored.any()


def test_no_seed_is_both_trained_and_scored_on():
    assert world_seeds("evaluation", MAX_SEED, MAX_EPISODES)[-1] < world_seeds("validation", 0, 1)[0]
    assert world_seeds("validation", MAX_SEED, MAX_EPISODES)[-1] < world_seeds("demonstration", 0, 1)[0]
    for world in (None, WorldSettings("custom")):
        assert [*world_seeds("forging", 3, 9, world, skip=7)] == [*world_seeds("forging", 3, 9, world)][7:]
    assert world_seeds("demonstration", MAX_SEED, MAX_EPISODES)[-1] < world_seeds("forging", 0, 1)[0]
