import crafter
import numpy as np
import pytest

import forger
from forger.seeds import MAX_EPISODES, MAX_SEED, world_seeds
from forger.settings import WorldSettings
from forger.worlds import world_kind
from forger.worlds.crafter.game import Game

KIND = world_kind("crafter")


class OrderedStock(crafter.Env):
    """Stock Crafter, with its one unordered choice put in our order."""

    def _balance_chunk(self, chunk, objs):
        super()._balance_chunk(chunk, sorted(objs, key=lambda creature: tuple(creature.pos)))


@pytest.mark.parametrize("corner", [None, (0, 1), (63, 62)])
def test_our_game_has_the_pixels_and_rules_of_the_stock_one_by_day_and_night(corner):
    ours, stock, rng = Game(), OrderedStock(seed=5), np.random.default_rng(0)
    assert np.array_equal(ours.start(5), stock.reset())
    for env in (ours, stock):
        env._step = 120  # dusk
        env._player.inventory.update(wood=9, stone=9, sapling=3, energy=6)
        if corner:
            env._world.move(env._player, corner)
    for action in rng.integers(17, size=120):
        (image, *result, info), (stock_image, *stock_result, stock_info) = ours.step(action), stock.step(action)
        assert np.array_equal(image, stock_image)
        assert (result, info["inventory"]) == (stock_result, stock_info["inventory"])


def test_our_rules_and_actions_are_crafters(crafter_rules):
    data = crafter.constants
    assert list(KIND.actions) == data.actions
    assert crafter_rules.place == {name: row["uses"] for name, row in data.place.items()}
    assert {name: (r.uses, r.near, r.gives) for name, r in crafter_rules.make.items()} == {
        name: (row["uses"], row["nearby"], row["gives"]) for name, row in data.make.items()
    }
    tools = {item: list(row["require"]) for row in data.collect.values() for item in row["receive"] if item != "drink"}
    assert {item: source.tools for item, source in crafter_rules.gather.items()} == tools


def test_the_demonstrator_is_shown_the_screen_and_no_more():
    game = Game()
    game.start(0)
    x, y = game._player.pos
    game._world[x + 4, y - 3], game._world[x + 5, y] = "diamond", "furnace"
    tiles = game.tiles_in_view()
    assert (len(tiles), tiles[0, 0], tiles[4, -3]) == (63, "player", "diamond")
    assert "furnace" not in tiles.values()


def test_a_time_limit_is_not_terminal_and_a_death_is():
    world = KIND.start(WorldSettings(max_steps=2), 0)
    world.reset(0)
    assert [(step.ending, step.terminal) for step in (world.step(0), world.step(0))] == [
        (None, False),
        ("time limit", False),
    ]
    x, y = world.game._player.pos
    world.game._world[x - 1, y] = "lava"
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


def test_no_seed_is_both_trained_and_scored_on():
    assert world_seeds("evaluation", MAX_SEED, MAX_EPISODES)[-1] < world_seeds("validation", 0, 1)[0]
    assert world_seeds("validation", MAX_SEED, MAX_EPISODES)[-1] < world_seeds("demonstration", 0, 1)[0]
