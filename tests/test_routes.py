"""Chains with no rules, and rewards as the inventory."""

from collections import Counter

import numpy as np
import pytest
from helpers import chain_of, trajectory

import forger
from forger.agent.controller import InOrderController
from forger.algorithms.segments import Segment, cut_segments
from forger.chains.extract import extract_chain
from forger.chains.goals import chain_to
from forger.chains.routes import Played
from forger.chains.rules import NO_RULES
from forger.config.sections import WorldSettings
from forger.demos.rewards import count_rewards, with_reward
from forger.errors import ForgerError

DUNGEON = "key:1 door:1 sword:1 key:1 door:2 torch:1"


def played(text, score=0, **start):
    return Played(chain_of(text, NO_RULES) if text else (), start, score)


def extracted(*recordings, goal=""):
    return " ".join(map(str, extract_chain(recordings, NO_RULES, goal).chain))


@pytest.mark.parametrize(
    ("goal", "steps"), [("", 6), ("torch", 6), ("door", 5), ("door:2", 5), ("door:1", 2), ("key", 4), ("sword", 3)]
)
def test_each_visit_is_a_subtask_and_a_goal_means_the_last_that_fits(goal, steps):
    expected, (item, _, count) = " ".join(DUNGEON.split()[:steps]), goal.partition(":")
    assert extracted(played(DUNGEON), played(DUNGEON), goal=goal) == expected
    planned = chain_to(item or "torch", int(count) if count else None, chain_of(DUNGEON, NO_RULES), NO_RULES)
    assert planned == chain_of(expected, NO_RULES)


def test_a_goal_that_nobody_reached_is_refused():
    with pytest.raises(ForgerError, match="No demonstration holds 3 door"):
        extracted(played(DUNGEON), goal="door:3")


def test_the_route_that_scores_most_is_taken_and_each_recording_says_how_far_it_follows():
    recordings = [played("", 0), *[played("key:1 door:1 gem:1", 5)] * 3, played(DUNGEON, 9), played("door:1 key:1", 2)]
    result = extract_chain(recordings, NO_RULES, "")
    assert (result.chain, result.followed) == (chain_of(DUNGEON, NO_RULES), (0, 2, 2, 2, 6, 1))
    assert result.support == pytest.approx([5 / 6, 4 / 6, 1 / 6, 1 / 6, 1 / 6, 1 / 6])


def test_one_lucky_game_does_not_beat_a_route_that_scores_as_well():
    usual = [played("key:1 door:1 goal:1", score) for score in (0.85, 0.9, 0.95)]
    assert extracted(*usual, played("goal:1", 0.97)) == "key:1 door:1 goal:1"


def test_routes_are_never_merged_into_one_that_nobody_played():
    routes = ["b:1 a:1 c:1 d:1", "a:1 c:1 b:1 d:1", "a:1 b:1 d:1 c:1"]  # a majority for each pair gives a b c d
    assert extracted(*map(played, [*routes, "a:1"])) in routes
    assert extracted(*map(played, ["a:1 b:1"] * 3 + ["a:1 b:1 junk:1"])) == "a:1 b:1"


def test_amounts_are_a_modest_players():
    assert extracted(*(played(f"coin:{coins} gem:1") for coins in (1, 4, 5, 6, 90))) == "coin:4 gem:1"


def test_partial_recordings_are_joined_in_any_order():
    first, second = played("ball:1 key:1", 2, health=9), played("door:1 goal:1", 1, ball=1, key=1, health=9)
    third = played("goal:2 flag:1", door=1, goal=1, health=9)
    assert extracted(second, first) == extracted(first, first, second, goal="goal") == "ball:1 key:1 door:1 goal:1"
    assert extracted(third, first, second) == "ball:1 key:1 door:1 goal:2 flag:1"


def test_rewards_are_counted_alike_in_play_and_in_a_store():
    rewards, held = [0.1, 0.0, 100, -5, 0.1], {}
    for reward in rewards:
        held = with_reward(held, reward)
    counts = count_rewards(np.array(rewards, np.float32))
    assert held == {"reward_0.1": 2, "reward_100": 1} == {item: column[-1] for item, column in counts.items()}
    assert counts["reward_100"].tolist() == [0, 0, 0, 1, 1, 1]


def test_play_for_a_score_outlasts_a_surprise_and_the_chain():
    controller = InOrderController(chain_of("a:1 b:1", NO_RULES), endless=True)
    decisions = [controller.decide(Counter(held)) for held in ("", "x", "xa", "xab", "xaba", "xabab")]
    assert [str(decision.subtask) for decision in decisions] == ["a:1", "a:1", "b:1", "b:2", "b:2", "b:3"]
    assert [decision.passed for decision in decisions] == [0, 0, 1, 2, 2, 2]


def test_a_recording_for_a_score_is_learned_from_to_its_end():
    demo = trajectory(a=[0, 1, 1, 1, 2, 2], b=[0, 0, 1, 1, 1, 1])
    assert cut_segments([demo], chain_of("a:1 b:1", NO_RULES), NO_RULES, WorldSettings(inventory="rewards"))[0] == [
        Segment("a", 0, 1, True),
        Segment("b", 1, 2, True),
        Segment("a", 2, 4, True),
        Segment("b", 4, 5, False),
    ]


@pytest.mark.parametrize(
    "world",
    [
        {"name": "crafter", "max_steps": 40},
        {"name": "gymnasium", "id": "CartPole-v1", "demonstrator": "own_worlds:push_left", "max_steps": 40},
    ],
    ids=lambda world: world["name"],
)
def test_any_worlds_store_can_be_learned_by_its_rewards(world, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    forger.record(world=world, episodes=2, workers=1)
    assert forger.extract(world={"inventory": "rewards"}).chain[0].item == "reward_1"
    weights = forger.pretrain(world={"max_steps": 40}, updates=1, network={"hidden": 4}, tune=[])
    summary = forger.evaluate(weights=weights, episodes=2, workers=1)
    assert all(episode["ending"] != "goal" for episode in summary["episodes"])
    assert summary["subtasks"][0]["subtask"].startswith("reward_1:")
    assert "Warning" not in capsys.readouterr().out
