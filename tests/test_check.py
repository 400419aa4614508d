import pytest
from helpers import chain_of

import forger
from forger.chains.check import check_chain

WOODEN = (
    "log:9 craft:0:planks planks:36 craft:0:crafting_table crafting_table:1 craft:0:stick stick:16 "
    "place:0:crafting_table nearbyCraft:0:wooden_pickaxe wooden_pickaxe:1 "
)
STONE = WOODEN + "equip:0:wooden_pickaxe cobblestone:11 "
TABLE = "craft:0:crafting_table crafting_table:1 place:0:crafting_table "
SMELTING = (
    STONE + TABLE + "nearbyCraft:0:stone_pickaxe stone_pickaxe:1 nearbyCraft:0:furnace furnace:1 "
    "equip:0:stone_pickaxe iron_ore:{0} place:0:furnace nearbySmelt:0:iron_ingot iron_ingot:{0} "
)


@pytest.mark.parametrize(
    ("chain", "step", "message"),
    [
        ("log:2 craft:0:planks planks:9", 2, "needs 1 more log. Fix: raise step 1 to log:3"),
        ("log:2 planks:8", 2, "add the command 'craft planks'"),
        ("cobblestone:1", 1, "needs 1 more wooden_pickaxe"),
        (WOODEN + "cobblestone:3", 6, "add the command 'equip wooden_pickaxe'"),
        (STONE + "iron_ore:1", 7, "needs 1 more stone_pickaxe"),
        (STONE + "nearbyCraft:0:furnace furnace:1", 7, "crafting_table was left behind"),
        (WOODEN.replace("place:0:crafting_table ", ""), 5, "no crafting_table has been placed"),
        ("craft:0:planks log:3", 1, "'craft planks' uses up log"),
        (SMELTING.format(64), 11, "more planks"),
    ],
)
def test_the_first_failing_step_is_named_with_its_fix(minerl_rules, chain, step, message):
    verdict = check_chain(chain_of(chain, minerl_rules), minerl_rules)
    assert verdict.step == step
    assert message in verdict.message


def test_a_batch_may_overshoot_the_count(minerl_rules):
    # planks:5 takes two logs and leaves eight, which is enough for two tables.
    assert check_chain(chain_of("log:2 craft:0:3 planks:5 craft:0:4 crafting_table:2", minerl_rules), minerl_rules).ok


def test_a_step_that_is_met_already_fires_its_first_command_and_keeps_the_station(minerl_rules):
    start = "log:4 craft:0:3 planks:16 craft:0:2 stick:4 craft:0:4 crafting_table:1 "
    end = " stick:4 nearbyCraft:0:wooden_pickaxe wooden_pickaxe:1"
    assert check_chain(chain_of(start + "place:0:4 craft:0:2" + end, minerl_rules), minerl_rules).ok
    assert check_chain(chain_of(start + "craft:0:2 place:0:4" + end, minerl_rules), minerl_rules).step == 6


def test_smelting_warns_only_where_it_could_burn_what_is_needed(minerl_rules):
    chain = SMELTING.format(3) + TABLE + "nearbyCraft:0:iron_pickaxe iron_pickaxe:1"
    assert check_chain(chain_of(chain, minerl_rules), minerl_rules).warnings == ()
    verdict = check_chain(chain_of(chain.replace("stick:16", "stick:8"), minerl_rules), minerl_rules)
    assert verdict.ok
    assert ["burns stick first" in warning for warning in verdict.warnings] == [True]


def test_in_crafter_each_tool_needs_a_new_table_and_nine_is_the_most_held(crafter_rules):
    def verdict(text):
        return check_chain(chain_of(text, crafter_rules), crafter_rules)

    assert verdict("wood:6 wood_pickaxe:1 stone:1 stone_pickaxe:1").ok
    assert "raise step 1 to wood:6" in verdict("wood:5 wood_pickaxe:1 stone:1 stone_pickaxe:1").message
    assert "at most 9" in verdict("wood:10").message


@pytest.mark.parametrize(
    "name", ["forger++", "minerl-iron-pickaxe", "minerl-diamond", "minerl-treechop", "crafter-diamond"]
)
def test_ready_made_chains_pass_by_name(name):
    assert forger.check(chain=name).ok


@pytest.mark.parametrize(
    ("name", "failure"),
    [
        ("pr6-iron-pickaxe", None),
        ("hci-stone-pickaxe", None),
        ("hci-stone-pickaxe-one-table", "Step 7 (stone_pickaxe:1)"),
        ("hci-stone-pickaxe-dirt", "Step 8 (stone_pickaxe:1)"),
        ("issue-generated", "Step 8 (stone_pickaxe:1)"),
        ("issue-rigid-mustard", "Step 8 (crafting_table:1)"),
    ],
)
def test_real_chains(samples, name, failure):
    verdict = forger.check(chain=samples / "minerl" / "chains" / f"{name}.txt", world="minerl")
    assert verdict.message.startswith(failure) if failure else verdict.ok


def test_check_names_the_world_that_it_assumed_and_what_adaptive_control_would_play(tmp_path, capsys):
    (tmp_path / "chain.json").write_text('["iron:3"]')
    assert not forger.check(chain=tmp_path / "chain.json").ok
    said = capsys.readouterr().out
    assert "world=crafter" in said and "would play it, the chain is: wood:6 wood_pickaxe:1 stone:1" in said
    (tmp_path / "chain.json").write_text('["stone:1", "place:0:table", "place:0:furnace", "stone_pickaxe:1"]')
    assert "wood_pickaxe" in forger.check(chain=tmp_path / "chain.json").message
