import random

import numpy as np
import pytest
from helpers import chain_of
from hypothesis import given, settings
from hypothesis import strategies as st

from forger.chains.chain import Command, Subtask
from forger.chains.check import check_chain
from forger.chains.extract import extract_chain, mine
from forger.chains.forms import read_chain
from forger.chains.repair import repair
from forger.chains.routes import Played
from forger.chains.rules import load_rules
from forger.chains.sequences import read_sequences, sequence_of
from forger.errors import ForgerError

MINERL = load_rules("minerl")


@pytest.fixture(scope="module")
def humans(samples):
    return [*map(Played, read_sequences(samples / "minerl" / "human-chains.json", MINERL).values())]


def test_a_command_repeated_during_a_run_of_gains_stays_with_that_run():
    inventory = {
        "log": np.array([0, 1, 2, 1, 0, 0, 0]),
        "planks": np.array([0, 0, 0, 4, 8, 6, 6]),
        "stick": np.array([0, 0, 0, 0, 0, 4, 4]),
    }
    planks, stick = Command("craft", "planks"), Command("craft", "stick")
    commands = [(2, planks), (3, planks), (4, stick), (5, Command("place", "dirt"))]
    assert sequence_of(inventory, commands, MINERL) == (
        Subtask("log", 2),
        Subtask("planks", 8, (planks,)),
        Subtask("stick", 4, (stick,)),
    )


def test_order_and_amounts_follow_the_many_and_not_the_outlier():
    texts = ["log:5 planks:8 stick:4"] * 3 + ["log:64 stick:4 dirt:9 planks:8", "log:1 planks:8 stick:4"]
    assert mine([chain_of(text, MINERL) for text in texts]) == chain_of("log:5 planks:8 stick:4", MINERL)


def test_mined_amounts_stand_where_they_are_enough_and_support_counts_every_demonstration():
    texts = ["log:7 dirt:3 planks:12"] * 3 + ["log:1"]
    result = extract_chain([Played(chain_of(text, MINERL)) for text in texts], MINERL, "planks")
    assert result.chain == chain_of("log:7 craft:0:planks planks:12", MINERL)
    assert result.support == (1.0, 0.75)
    assert "Dropped dirt: not needed for planks." in result.changes


def test_demonstrations_that_show_nothing_of_the_goal_are_an_error():
    with pytest.raises(ForgerError, match="No demonstration gains furnace"):
        extract_chain([Played(chain_of("dirt:3", MINERL))], MINERL, "furnace")


def test_a_full_inventory_is_topped_up_at_the_first_chance(crafter_rules):
    wish = chain_of(
        "wood:9 wood_pickaxe:1 wood_sword:1 stone:5 stone_pickaxe:1 coal:1 iron:1 iron_pickaxe:1", crafter_rules
    )
    chain, _ = repair(wish, crafter_rules)
    assert [str(step) for step in chain[:5]] == ["wood:9", "wood_pickaxe:1", "wood_sword:1", "wood:6", "stone:5"]


@pytest.mark.parametrize("world", ["minerl", "crafter"])
@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(data=st.data())
def test_whatever_was_demonstrated_the_chain_passes_check(world, data):
    rules = load_rules(world)
    goal = data.draw(st.sampled_from(rules.items))
    steps = st.builds(Subtask, st.sampled_from(rules.items), st.integers(1, 9 if world == "minerl" else 2))
    sequences = data.draw(st.lists(st.lists(steps, max_size=12), min_size=1, max_size=4))
    chain = extract_chain([Played((*sequence, Subtask(goal, 1))) for sequence in sequences], rules, goal).chain
    verdict = check_chain(chain, rules)
    assert verdict.ok and not verdict.warnings
    assert chain[-1].item == goal


def test_the_chain_from_human_play_gathers_at_most_24_blocks(humans):
    chain = extract_chain(humans, MINERL, "iron_pickaxe").chain
    assert len(humans) == 156
    assert check_chain(chain, MINERL).ok
    assert sum(step.count for step in chain if step.item in MINERL.gather) <= 24
    assert chain == read_chain("minerl-iron-pickaxe", MINERL)


@pytest.mark.parametrize("goal", ["stone_pickaxe", "furnace", "iron_pickaxe", "diamond"])
def test_any_eight_humans_give_a_chain_that_the_original_can_play_too(humans, goal):
    rng = random.Random(0)
    for _ in range(50):
        chain = extract_chain(rng.sample(humans, 8), MINERL, goal).chain
        assert check_chain(chain, MINERL).ok
        # The original's 2020 controller plays every repeat of an item as it played the first.
        firsts = {step.item: step for step in reversed(chain)}
        assert check_chain(tuple(firsts[step.item] for step in chain), MINERL).ok
