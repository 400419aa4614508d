from collections import Counter

import numpy as np
import pytest
from helpers import chain_of

from forger.agent.adaptive import AdaptiveController
from forger.agent.controller import StrictController, items_needing_weights
from forger.agent.repeat_penalty import RepeatPenalty
from forger.chains.forms import read_chain
from forger.config.sections import WorldSettings

TOOLS = {"wood_pickaxe": 1, "stone_pickaxe": 1}


@pytest.fixture
def crafter(crafter_rules):
    chain, patience = read_chain("crafter-diamond", crafter_rules), WorldSettings(gather_patience=10, make_patience=5)
    controller = AdaptiveController(chain, crafter_rules, patience, served=["drink"])

    def decide(frames=1, **held):
        decision = [controller.decide(Counter(held)) for _ in range(frames)][-1]
        return decision and str(decision.subtask)

    return decide


def test_the_chain_is_followed_to_its_end(crafter):
    assert crafter() == crafter(wood=8) == "wood:9"
    assert crafter(wood=9) == crafter(wood=7) == "wood_pickaxe:1"  # the table took two
    assert crafter(wood=6, wood_pickaxe=1) == "stone:5"
    assert crafter(wood=6, stone=5, wood_pickaxe=1) == "stone_pickaxe:1"
    assert crafter(wood=3, stone=4, **TOOLS) == "coal:1"
    assert crafter(wood=3, stone=4, coal=1, **TOOLS) == "iron:1"
    for wood, stone in ((3, 4), (1, 4), (1, 0)):
        assert crafter(wood=wood, stone=stone, coal=1, iron=1, **TOOLS) == "iron_pickaxe:1"
    assert crafter(iron_pickaxe=1, **TOOLS) == "diamond:1"
    assert crafter(diamond=1, iron_pickaxe=1, **TOOLS) is None


def test_what_is_held_is_skipped(crafter):
    assert crafter(wood=9, stone=5, coal=1, **TOOLS) == "iron:1"


def test_what_only_led_to_a_held_tool_is_skipped(crafter):
    assert crafter(iron_pickaxe=1) == "diamond:1"


def test_it_goes_back_for_just_what_was_lost(crafter):
    assert crafter(wood=9, stone=5, coal=1, **TOOLS) == "iron:1"
    assert crafter(wood=1, stone=5, coal=1, **TOOLS) == "wood:3"
    assert crafter(wood=3, stone=3, coal=1, **TOOLS) == "stone:4"
    assert crafter(wood=3, stone=4, coal=1, **TOOLS) == "iron:1"


def test_a_wasted_table_is_made_up_for_after_the_tool_is_made(crafter):
    assert [crafter(wood=wood) for wood in (9, 7, 5)] == ["wood_pickaxe:1"] * 3
    assert crafter(wood=4, wood_pickaxe=1) == "wood:6"


def test_a_stuck_search_gives_way_to_another_and_is_taken_up_again(crafter):
    held = {"wood": 9, "stone": 5, **TOOLS}
    assert crafter(frames=11, **held) == "coal:1"
    assert crafter(**held) == "iron:1"
    assert crafter(iron=1, **held) == "coal:1"


def test_stuck_making_counts_its_station_as_lost(crafter):
    held = {"stone": 5, "coal": 1, "iron": 1, **TOOLS}
    crafter(wood=9, **held)
    assert crafter(frames=5, wood=1, **held) == "iron_pickaxe:1"
    assert crafter(wood=1, **held) == "wood:3"


def test_a_stuck_search_settles_for_enough(minerl_rules):
    chain = chain_of("log:9 craft:0:planks planks:8", minerl_rules)
    controller = AdaptiveController(chain, minerl_rules, WorldSettings(gather_patience=3))
    decisions = [controller.decide(Counter(log=2)) for _ in range(5)]
    assert [(d.subtask.item, d.wander) for d in decisions[3:]] == [("log", False), ("planks", True)]


def test_a_need_interrupts_until_it_is_refilled(crafter):
    assert [crafter(drink=level) for level in (3, 2, 8, 9)] == ["wood:9", "drink:9", "drink:9", "wood:9"]
    assert crafter(food=0) == "wood:9"  # no sub-agent serves it


def test_a_need_that_cannot_be_met_is_dropped_for_a_while(crafter):
    assert crafter(frames=12, drink=0) == "wood:9"
    assert crafter(frames=10, drink=0) == "drink:9"


def test_commands_wait_for_the_inventory(minerl_rules):
    controller = AdaptiveController(chain_of("log:2 craft:0:3 planks:8", minerl_rules), minerl_rules, WorldSettings())
    inventories = [Counter(log=2)] * 2 + [Counter(log=1, planks=4)] * 5
    assert [controller.decide(held).command is not None for held in inventories] == [1, 0, 1, 0, 0, 0, 1]


def test_strict_cycles_commands_and_gives_a_met_subtask_one_frame(minerl_rules):
    chain = chain_of("craft:0:3 craft:0:2 stick:4 place:0:furnace place:0:dirt stick:4 log:1", minerl_rules)
    controller = StrictController(chain, minerl_rules)
    decisions = [controller.decide(Counter(stick=count)) for count in (0, 0, 0, 4, 4)]
    assert [d.command and d.command.target for d in decisions] == ["planks", "stick", "planks", "furnace", None]
    assert [d.fresh for d in decisions] == [True, False, False, True, True]
    assert controller.decide(Counter(log=1)) is controller.decide(Counter()) is None


def test_only_gathering_needs_weights_where_commands_are_issued(minerl_rules):
    assert items_needing_weights(read_chain("forger++", minerl_rules), minerl_rules) == [
        "log",
        "cobblestone",
        "iron_ore",
        "diamond",
    ]


def test_ruts_penalise_repeats_in_the_same_situation_only():
    ruts, here, elsewhere = RepeatPenalty(), np.array([1.0, 0.0]), np.array([2.0, 0.0])
    assert [ruts.choose(here + shift, here, 0.3) for shift in (0, 5, 0.01)] == [0, 0, 1]  # 1 - 0.3 * 2 ** 2 < 0
    assert ruts.choose(elsewhere, here, 0.3) == 0
    ruts.clear()
    assert ruts.choose(here, here, 0.3) == 0
