"""What is left out of a person's play, and the defaults that follow from it."""

import json
from dataclasses import replace

import numpy as np
import pytest
from helpers import trajectory

import forger
from forger.config.sections import WorldSettings
from forger.config.training import UpdateSettings
from forger.demos.appending import appending
from forger.demos.flaws import examples
from forger.worlds import world_kind

MOVING, WOOD = [1] * 8, [0, 0, 1, 1, 1, 1, 1, 1, 1]


def store_of(path, *episodes, world="crafter"):
    with appending(path, WorldSettings(world), world_kind(world).layout) as store:
        for episode in episodes:
            store.add(episode)
    return forger.read_demos(path)


@pytest.fixture
def kept(tmp_path):
    def kept(*episodes, world="crafter", health=None, **settings):
        flags = examples(store_of(tmp_path / "d.h5", *episodes, world=world), UpdateSettings(**settings), 1, health)
        return ["".join(map(str, own.astype(int))) for own in flags]

    return kept


def test_the_steps_before_each_lost_life_are_left_out_but_not_a_scripts(kept):
    played = replace(trajectory(actions=MOVING, wood=WOOD), lives=np.array([2, 1, 1, 1, 1, 1, 0, 1, 1]))
    assert kept(played, replace(played, source="scripted"), before_death=2) == ["01110011", "11111111"]


def test_a_game_that_ends_with_no_health_is_a_death(kept):
    dead, alive = (trajectory(terminal=True, actions=MOVING, wood=WOOD, health=[9] * 8 + [last]) for last in (0, 9))
    assert kept(dead, alive, health="health", before_death=3) == ["11111000", "11111111"]


@pytest.mark.parametrize(("last_reward", "lost"), [(1, "11111000"), (0, "11111111")])
def test_an_unpaid_ending_is_a_death_only_where_others_are_paid(kept, last_reward, lost):
    over = trajectory(terminal=True, actions=MOVING, wood=WOOD)
    won = replace(over, rewards=np.array([0] * 7 + [last_reward]))
    assert kept(over, won, replace(over, terminal=False), before_death=3) == [lost, "11111111", "11111111"]


def test_an_episode_with_nothing_to_show_is_left_out_if_another_has_something(kept):
    assert kept(trajectory(actions=MOVING, wood=[0] * 9)) == ["11111111"]
    assert kept(trajectory(actions=MOVING, wood=WOOD)) == ["00000000", "11111111"]


def test_a_long_pause_keeps_its_end(kept):
    assert kept(trajectory(actions=[0, 0, 0, 0, 1, 0, 0, 1], wood=WOOD), longest_idle=2) == ["00111111"]


def test_in_a_world_with_no_noop_a_pause_is_where_nothing_changes(kept):
    played = trajectory(actions=MOVING, wood=WOOD)
    played.images[2:7] = 2
    assert kept(played, world="luanti", longest_idle=1) == ["11000111"]


@pytest.mark.parametrize(("action", "memory", "temperature"), [(0, False, 0.1), (1, True, 0.03)])
def test_idle_play_is_cloned_with_no_memory_and_sampled_as_it_was_cloned(tmp_path, action, memory, temperature):
    store = store_of(tmp_path / "d.h5", trajectory(actions=[1, 1, *[action] * 6], wood=WOOD))
    (tmp_path / "chain.json").write_text('["wood:1"]')
    keys = {"network": "general", "network.hidden": 4, "network.channels": 4, "learner.batch_size": 8}
    weights = forger.pretrain(demos=store.path, chain=tmp_path / "chain.json", updates=1, run_dir=tmp_path, **keys)
    manifest = json.loads((weights / "manifest.json").read_text())
    assert (manifest["network"]["memory"], manifest["control"]["temperature"]) == (memory, temperature)
