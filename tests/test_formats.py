"""Files written by earlier releases must go on opening. Nothing in tests/formats/ is ever rewritten."""

from pathlib import Path

import numpy as np
import pytest

import forger

V1 = Path(__file__).parent / "formats" / "v1"


def test_a_version_1_store_opens_whole():
    (demo,) = forger.read_demos(V1 / "demos.h5")
    assert (demo.name, demo.source, demo.seed, demo.terminal) == ("first", "scripted", 7, True)
    assert demo.images[:, 0, 0, 0].tolist() == [0, 1, 2]
    assert (demo.actions.tolist(), demo.rewards.tolist(), demo.inventory["wood"].tolist()) == (
        [5, 8],
        [1, 0],
        [1, 2, 0],
    )
    assert (demo.commands, demo.ignored.tolist()) == ([(1, ("place", "table"))], [False, True])


def test_version_1_weights_give_the_values_they_gave():
    agent = forger.load(V1 / "weights")
    states = (np.arange(64 * 64 * 3) % 251).astype(np.uint8).reshape(1, 64, 64, 3)
    assert [str(step) for step in agent.chain] == ["wood:3", "wood_pickaxe:1"]
    assert agent.q_values("wood_pickaxe", states) == pytest.approx(np.loadtxt(V1 / "q.txt", ndmin=2), abs=1e-5)
