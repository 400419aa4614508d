"""The controller, where it places and uses stations by commands."""

from collections import Counter

import pytest

from forger.agent.adaptive import COMMAND_WAIT, AdaptiveController
from forger.chains.forms import read_chain
from forger.config.sections import WorldSettings

MINED = Counter(stone_pickaxe=1, iron_ore=3, cobblestone=8, planks=3, stick=2, crafting_table=1)
MOVES = [7, 8, 9]


@pytest.fixture
def controller(minerl_rules):
    chain, patience = read_chain("minerl-iron-pickaxe", minerl_rules), WorldSettings(gather_patience=9, make_patience=9)
    controller = AdaptiveController(chain, minerl_rules, patience, manoeuvres=MOVES)
    controller._passed = [step.item for step in chain].index("iron_ore")
    return controller


def play(controller, held, frames=1):
    return [controller.decide(held.copy()) for _ in range(frames)]


def test_a_placement_that_fails_is_tried_again_after_each_manoeuvre(controller):
    decisions = play(controller, MINED, 5 * COMMAND_WAIT)[::COMMAND_WAIT]
    assert [str(decision.command) for decision in decisions] == ["place crafting_table"] * 5
    assert [decision.manoeuvre for decision in decisions] == [None, *MOVES, None]


def test_a_blocked_furnace_costs_neither_the_table_nor_a_trip_for_logs(controller):
    play(controller, MINED)
    play(controller, beside_a_table := MINED - Counter(crafting_table=1))
    with_a_furnace = beside_a_table - Counter(cobblestone=8) + Counter(furnace=1)
    decisions = play(controller, with_a_furnace, 200)
    assert any(decision.wander for decision in decisions)
    assert {str(decision.command) for decision in decisions} == {"place furnace", "None"}


def test_a_station_that_cannot_be_found_again_is_given_up(controller):
    play(controller, MINED)
    assert play(controller, MINED - Counter(crafting_table=1), 40)[-1].subtask.item == "log"


def test_a_search_that_has_found_too_little_goes_on_and_leaves_no_table_behind(controller):
    assert {decision.subtask.item for decision in play(controller, MINED - Counter(iron_ore=2), 50)} == {"iron_ore"}
