import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forger.chains.chain import Command, Subtask
from forger.chains.forms import read_chain, to_tokens, write_chain
from forger.chains.rules import load_rules, rules_from_data
from forger.errors import ForgerError

RULES = load_rules("minerl")
SMALL = (Subtask("log", 2), Subtask("planks", 8, (Command("craft", "planks"),)))
SUBTASKS = """
subtasks:
  - {item_name: log, item_count: 2, start_idx: 0, end_idx: 9}
  - {item_name: planks, item_count: 8, actions: [{name: craft, target: planks}]}
"""


def read(tmp_path, text):
    path = tmp_path / "chain.txt"
    path.write_bytes(text.encode())
    return read_chain(path, RULES)


@pytest.mark.parametrize(
    "text",
    [
        '["log:2", "craft:0:planks", "planks:8"]',
        '["log:2", "craft:0:3", "planks:8"]',
        '["log:2", "place:0:0", "equip:4:none", "craft:7:3", "planks:8"]',
        "['log:2', 'craft:0:planks', 'planks:8']",
        '\ufeff[\r\n\t"Log: 2",\r\n\t"CRAFT:0:Planks",\r\n\t"planks:8",\r\n]\r\n',
        SUBTASKS,
        "pipeline:\n- {agent_type: flat}\n- agent_type: hierarchical" + SUBTASKS.replace("\n", "\n  "),
    ],
)
def test_every_form_reads_as_the_same_chain(tmp_path, text):
    assert read(tmp_path, text) == SMALL


def test_a_repeated_item_keeps_its_own_count_and_commands(tmp_path):
    chain = read(tmp_path, '["log:2", "craft:0:3", "planks:8", "log:5"]')
    assert chain == (*SMALL, Subtask("log", 5))


def test_tokens_count_earlier_uses_and_can_have_integer_targets():
    assert to_tokens(SMALL * 2, RULES) == ["log:2", "craft:0:3", "planks:8", "log:2", "craft:1:3", "planks:8"]


commands = st.sampled_from([Command(verb, target) for verb, targets in RULES.verbs.items() for target in targets])
subtasks = st.builds(
    Subtask, st.sampled_from(RULES.items), st.integers(1, 64), st.lists(commands, max_size=3).map(tuple)
)


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(subtasks, min_size=1, max_size=8).map(tuple), st.sampled_from(["c.json", "c.yaml"]), st.booleans())
def test_a_written_chain_reads_back(tmp_path_factory, chain, name, integers):
    path = tmp_path_factory.mktemp("chain") / name
    write_chain(chain, path, RULES if integers else None)
    assert read_chain(path, RULES) == chain


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('["lgo:2"]', "token 1: unknown item 'lgo'. Did you mean 'log'"),
        ('["carft:0:planks", "planks:4"]', "Did you mean 'craft'"),
        ('["craft:0:9", "planks:4"]', "unknown target of craft"),
        ('["log:0"]', "whole number from 1"),
        ('["log:2", "craft:0:planks"]', "no item:count after it"),
        ('["log"]', "neither"),
        ("[]", "holds no chain"),
        ("[[[", "not valid JSON or YAML"),
        ("[" * 5000, "nesting"),
        ("!!python/object/apply:os.getcwd []", "not valid JSON or YAML"),
        (SUBTASKS.replace("actions", "action"), "unknown key 'action'. Did you mean 'actions'"),
        (json.dumps(["log:1"] * 1001), "The limit is 1000"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_chain_names_its_fault(tmp_path, text, message):
    with pytest.raises(ForgerError, match=message):
        read(tmp_path, text)


def test_rules_survive_a_round_trip_as_data():
    assert rules_from_data(json.loads(json.dumps(RULES.to_data())), "test") == RULES


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "format version 2"),
        ({"gaol": "a"}, "Did you mean 'goal'"),
        ({"make": {"b": {"verb": "craft", "uses": {"c": 1}}}}, "unknown item 'c'"),
        ({"make": {"b": {"verb": "craft", "uses": {"a": 0}}}}, "whole numbers from 1"),
        ({"make": {"b": {"uses": {"a": 1}}}}, "'verb' is missing"),
        ({"gather": {"a": {"tools": ["a"]}}}, "need each other"),
        ({"make": {"b": {"verb": "craft", "uses": {}}}}, "must use something up"),
        ({"make": {"b": {"verb": "craft", "uses": {"a": 1}, "near": ["c"]}}, "place": {"c": {}}}, "use something up"),
        ({"make": {"b": {"verb": "place", "uses": {"a": 1}}}}, "makes nothing"),
        ({"gather": ["a"]}, "wrong shape"),
    ],
)
def test_bad_rules_name_their_fault(change, message):
    with pytest.raises(ForgerError, match=message):
        rules_from_data({"version": 1, "goal": "a", "gather": {"a": {}}} | change, "test")
