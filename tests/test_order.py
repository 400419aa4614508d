"""A sub-agent does its own subtask, evaluation says whether it did, and a flat agent has none."""

import json
from dataclasses import replace

import numpy as np
import pytest
from helpers import blank_weights, chain_of

import forger
from forger.agent.policy import PolicyState
from forger.agent.storage import read_weights
from forger.chains.chain import FLAT
from forger.chains.rules import NO_RULES
from forger.config.sections import ControlSettings
from forger.errors import ForgerError
from forger.rollout.outcome import ANOTHER_WAY, IN_ORDER, Outcome

SHELF = {"name": "custom", "id": "own_worlds:Shelf", "demonstrator": "own_worlds:clear_the_shelf", "max_steps": 6}
SMALL = {"record.episodes": 2, "record.stumble": 0, "network.hidden": 32, "evaluate.episodes": 4, "workers": 1}


@pytest.mark.parametrize("mode", ["adaptive", "strict"])
@pytest.mark.parametrize(
    ("chain", "frames", "route"),
    [
        ("a:1 b:1", ["", "a", "ab"], IN_ORDER),
        ("a:1 b:1", ["", "b", "ab"], ANOTHER_WAY),
        ("a:1 b:1", ["", "ab"], IN_ORDER),  # one move may give both
        ("a:1 b:1", ["b", "b", "ab"], IN_ORDER),  # it began with that
        ("a:1 b:1", ["", "b"], ANOTHER_WAY),  # the goal, with a step left out
        ("a:1 b:1", ["", "a"], None),
        ("a:2 b:1 a:1", ["", "a", "aa", "aab"], IN_ORDER),  # left over
        ("a:2 b:1 a:1", ["", "a"], None),
        ("a:1 b:1 a:2", ["", "a", "aa", "aab"], ANOTHER_WAY),
    ],
)
def test_a_route_is_in_order_unless_a_step_was_done_before_its_turn(chain, frames, route, mode):
    weights = replace(blank_weights(), rules=NO_RULES, chain=chain_of(chain, NO_RULES))
    policy = PolicyState(weights, (), ControlSettings(mode), np.random.default_rng(0))
    for frame in [*frames, frames[-1], frames[-1]]:  # strict gives each step a frame
        policy.decide(held := {item: frame.count(item) for item in "ab"})
    assert Outcome(0, passed=[0] * policy.passed, held=held, in_order=policy.in_order).route(weights.chain) == route


def test_shown_one_order_it_keeps_to_another(tmp_path):
    forger.run(world=SHELF, run_dir=tmp_path, **SMALL, **{"pretrain.updates": 150, "network.memory": False})
    (chain := tmp_path / "other.json").write_text(json.dumps(["pot:1", "cup:1", "jar:1"]))
    keys = {"weights": tmp_path / "weights", "chain": chain, "trust": True, "workers": 1, "episodes": 4}
    assert forger.evaluate(run_dir=tmp_path / "own", **keys)["routes"][IN_ORDER]["count"] == 4
    at_random = forger.evaluate(run_dir=tmp_path / "random", **keys | {"episodes": 30, "control.epsilon": 1.0})
    routes = [episode["route"] for episode in at_random["episodes"]]
    assert at_random["routes"][ANOTHER_WAY]["count"] == routes.count(ANOTHER_WAY) > routes.count(IN_ORDER)
    assert f"<td>{ANOTHER_WAY}" in (tmp_path / "random" / "report.html").read_text()


def test_a_flat_agent_has_one_policy_that_sees_the_inventory_and_is_scored_on_each_item(tmp_path):
    budget = {"pretrain.updates": 60, "forge": {"steps": 100, "validation_episodes": 2}, "online.batch_size": 32}
    result = forger.run(world=SHELF, flat=True, run_dir=tmp_path, **SMALL, **budget)
    weights = read_weights(tmp_path / "weights")
    assert (weights.chain, list(weights.items), weights.encoding.items) == ((), [FLAT], ("cup", "jar", "pot"))
    assert result["items"]["pot"]["count"] == 4 and not (tmp_path / "chain.json").exists()
    with pytest.raises(ForgerError, match="chain: no effect here"):
        forger.pretrain(demos=tmp_path / "demos.h5", flat=True, chain="crafter-diamond", run_dir=tmp_path / "other")
