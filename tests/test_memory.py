"""Learned memory, from the recurrence to an agent that recalls a cue."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import own_worlds
import pytest

import forger
from forger.agent.repeat_penalty import RepeatPenalty
from forger.agent.storage import read_weights
from forger.algorithms.settings import LearnerSettings
from forger.io.checkpoint import Checkpoint
from forger.networks.backend import tf
from forger.networks.layers import History
from forger.networks.memory import remember
from forger.replay.buffer import Buffer
from forger.replay.preprocess import Preprocessing
from forger.replay.sequences import later_rows, rarity_weights
from forger.replay.transitions import make_transitions

CUE = {"name": "custom", "id": "own_worlds:Cue", "demonstrator": "own_worlds:heed_the_cue", "max_steps": 6}
SMALL = {"network.hidden": 64, "learner.batch_size": 64, "learner.sequence_length": 8, "trust": True}


@pytest.fixture(scope="module")
def cue(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cue")
    files = {"demos": folder / "demos.h5", "chain": folder / "chain.json"}
    forger.record(world=CUE, episodes=20, stumble=0, workers=1, demos=files["demos"])
    forger.extract(**files)
    return files


@pytest.fixture(scope="module")
def recalling(cue, tmp_path_factory):
    return forger.pretrain(updates=300, tune=[], run_dir=tmp_path_factory.mktemp("recalling"), **cue, **SMALL)


def wins(agent, seed):
    world = own_worlds.Cue()
    agent.reset(seed)
    step = world.reset(seed)
    while not step.ending:
        step = world.step(agent.act(step.observation, step.inventory))
    return step.reward


def stopping_once(monkeypatch, at):
    save, calls = Checkpoint.save_if_due, []

    def save_and_stop(self, state):
        calls.append(None)
        if len(calls) == at:
            save(self, state)
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save_if_due", save_and_stop)


@pytest.mark.parametrize("length", [1, 2, 5, 8])
def test_a_whole_sequence_at_once_gives_the_states_of_one_step_at_a_time(length):
    rng = np.random.default_rng(length)
    gates, candidates, stored = rng.normal(size=(3, 4, length, 6)).astype(np.float32)
    restarts = (rng.random((4, length)) < 0.3).astype(np.float32)
    restarts[:, 0] = 1
    states, last = remember(gates.reshape(-1, 6), candidates.reshape(-1, 6), History(tf.constant(stored), restarts))
    state, expected = stored[:, 0], []
    for t in range(length):
        written = 1 / (1 + np.geomspace(1.5, 200, 6) * np.exp(-gates[:, t]))
        state = (1 - written) * np.where(restarts[:, t, None], stored[:, t], state) + written * candidates[:, t]
        expected.append(state)
    assert states.numpy().reshape(4, length, 6) == pytest.approx(np.stack(expected, 1), abs=1e-5)
    assert last.numpy() == pytest.approx(state, abs=1e-5)


def test_a_row_bootstraps_from_the_later_row_of_its_own_sequence_or_not_at_all():
    rows = make_transitions(np.zeros(6, int), np.zeros(6), True, Preprocessing(1, 1), 0.9, 2)
    later, usable = later_rows(rows.reshape(2, 3))
    assert usable.tolist() == [[1, 1, 0, 1, 1, 1], [1, 0, 0, 1, 1, 1]]  # the last ones end the episode
    assert (later[0, [0, 1, 3, 4]].tolist(), later[1, [0, 3]].tolist()) == ([1, 2, 4, 5], [2, 5])


def test_a_rare_action_weighs_more_within_its_item_and_noise_is_not_counted():
    transitions = np.array([0] * 9 + [1] + [1, 1] + [1], [("action", int)])
    demos = Buffer(transitions, ["log", "ore"], 1.0, LearnerSettings())
    demos.add("log", np.arange(10))
    demos.add("ore", np.array([10, 11]))
    assert rarity_weights(demos, 0.5)[:12] == pytest.approx([5 / 6] * 9 + [2.5] + [1, 1])


def test_what_one_sub_agent_saw_is_recalled_by_the_next_in_each_thread_and_in_workers(recalling, traces, tmp_path):
    agent = forger.load(recalling)
    assert [step.item for step in agent.chain] == ["lever", "gate"]
    with ThreadPoolExecutor(4) as threads:
        assert sum(threads.map(lambda seed: wins(agent, seed), range(40))) == 40
    assert traces == []
    result = forger.evaluate(weights=recalling, episodes=20, trust=True, run_dir=tmp_path)
    assert result["items"]["gate"]["rate"] == 1


def test_without_memory_the_cue_is_a_guess(cue, tmp_path):
    keys = {"network.memory": False, "network.hidden": 16, "learner.batch_size": 32}
    agent = forger.load(forger.pretrain(updates=300, tune=[], run_dir=tmp_path, **cue, **keys))
    assert 10 <= sum(wins(agent, seed) for seed in range(40)) <= 30


def test_stopped_pretraining_ends_as_undisturbed_pretraining_does(cue, recalling, tmp_path, monkeypatch):
    stopping_once(monkeypatch, at=150)
    keys = {"updates": 300, "tune": [], "run_dir": tmp_path, "checkpoint_every": 0, **cue, **SMALL}
    with pytest.raises(KeyboardInterrupt):
        forger.pretrain(**keys)
    assert (forger.pretrain(**keys) / "manifest.json").read_text() == (recalling / "manifest.json").read_text()


@pytest.mark.parametrize("objective", ["ppo", "dqfd"])
def test_forging_keeps_the_recall_and_resumes_to_the_same_weights(cue, recalling, objective, tmp_path, monkeypatch):
    keys = {"weights": recalling, "demos": cue["demos"], "steps": 480, "validations": 1, "validation_episodes": 16}
    keys |= {"online": objective, "online.round": 16, "online.start": 10, "online.batch_size": 32, "trust": True}
    keys |= {"online.updates_per_step": 0.1, "checkpoint_every": 0, "run_dir": tmp_path / "run"}
    forger.forge(**keys)
    whole = read_weights(tmp_path / "run/forging/last")
    assert whole.fingerprint() != read_weights(recalling).fingerprint()
    assert sum(wins(forger.load(tmp_path / "run/forging/last"), seed) for seed in range(10)) == 10
    shutil.rmtree(tmp_path / "run")
    stopping_once(monkeypatch, at=3)
    with pytest.raises(KeyboardInterrupt):
        forger.forge(**keys)
    forger.forge(**keys)
    assert read_weights(tmp_path / "run/forging/last").fingerprint() == whole.fingerprint()


def test_a_network_with_memory_is_forged_with_no_demonstrations(recalling, tmp_path):
    keys = {"online": "dqfd", "online.start": 10, "online.batch_size": 32, "online.updates_per_step": 0.1}
    forger.forge(weights=recalling, demos=None, steps=120, validation_episodes=2, trust=True, run_dir=tmp_path, **keys)
    assert read_weights(tmp_path / "forging/last").fingerprint() != read_weights(recalling).fingerprint()


def test_a_loop_is_known_by_its_frames_although_memory_changes_the_values():
    def second_choice(frame):
        penalty = RepeatPenalty()
        assert penalty.choose(np.array([3.0, 0]), np.array([0.1, 0]), 0.2, np.zeros(2, np.uint8)) == 0
        return penalty.choose(np.array([1.0, 0]), np.array([0.1, 0]), 0.2, frame)

    assert (second_choice(np.zeros(2, np.uint8)), second_choice(np.ones(2, np.uint8))) == (1, 0)
