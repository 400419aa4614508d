"""An agent plays, a teacher corrects it, and stores are looked after."""

import json
import signal
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest

import forger
from forger.agent.snapshot import blank_snapshot
from forger.agent.storage import read_weights, save_weights
from forger.agent.subagents import SubAgents
from forger.algorithms.demo_buffers import load_demonstrations
from forger.algorithms.objectives.table import Loss
from forger.algorithms.settings import LearnerSettings
from forger.chains.rules import NO_RULES
from forger.cli import main
from forger.config.sections import ControlSettings, NetworkSettings, WorldSettings
from forger.demos.appending import StoreWriter
from forger.replay.frames import FrameFile
from forger.replay.sampler import BatchShare

SMALL = {"network.hidden": 16, "network.memory": False, "learner.batch_size": 32, "trust": True, "tune": []}


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def counting(steps, **more):
    """Observation t is t."""
    return {"observations": np.arange(steps + 1.0)[:, None] + 0.5, "actions": np.arange(steps) % 3, **more}


def rows_of(episode, tmp_path):
    """Each step's action, label, whether it is imitated, and its rewards, as batches have them."""
    with forger.read_demos(forger.add_demos([episode], world="custom")) as demos:
        world = WorldSettings("custom", layout=demos.layout.to_json())
        network = NetworkSettings("general", hidden=4, memory=False)
        blank = blank_snapshot(world, network, ControlSettings(), (), NO_RULES, demos)
        loss = Loss(LearnerSettings(batch_size=256, td_share=1, n_step=2, gamma=0.5))
        with FrameFile(blank.inputs.layout.frame_shape, tmp_path) as frames:
            replay = load_demonstrations(demos, blank, loss, frames).replay(SubAgents(blank, ["reward"], 0))
            batch, sample = replay.sample(["reward"], {"reward": BatchShare(1)}, np.random.default_rng(0))
    _, first = np.unique(sample.rows, return_index=True)
    return [column[first].tolist() for column in (batch.actions, batch.labels, batch.expert, *batch.rewards)]


def test_only_a_teachers_steps_are_imitated_and_a_take_over_costs_the_steps_before_it(tmp_path):
    taught = [0, 0, 1, 0, 1, 0, 0, 0, 0, 1]
    actions, labels, expert, paid, paid_in_two = rows_of(counting(10, taught=taught), tmp_path)
    assert actions == labels == [0, 1, 2, 0, 1, 2, 0, 1, 2, 0] and expert == taught
    assert paid == [0, -1, 0, 0, 0, 0, 0, 0, -1, 0]  # the one step between two key presses is no new fault
    assert paid_in_two == [-0.5, -1, 0, 0, 0, 0, 0, -0.5, -1, 0]


def test_labels_are_imitated_while_td_has_the_actions_taken(tmp_path):
    actions, labels, expert, paid, _ = rows_of(counting(4, labels=[2, 2, 1, 1], taught=[1, 1, 1, 0]), tmp_path)
    assert (actions, labels, expert, paid) == ([0, 1, 2, 0], [2, 2, 1, 0], [1, 1, 1, 0], [0] * 4)


def test_a_run_corrects_round_by_round_and_goes_on_with_the_corrections_that_it_lacks(monkeypatch):
    world = {"name": "custom", "id": "own_worlds:Shelf", "max_steps": 6, "demonstrator": "own_worlds:clear_the_shelf"}
    keys = {name: value for name, value in SMALL.items() if name != "tune"} | {"world": world, "workers": 1}
    keys |= {"record.episodes": 2, "corrections": 2, "correction_rounds": 2, "pretrain.updates": 2}
    keys |= {"evaluate.episodes": 1, "learner.learning_rate": 1e-4}
    whole, add = forger.run(run_dir="whole", **keys), StoreWriter.add

    def add_until_the_last_correction(store, demo):
        add(store, demo) if len(store.names) < 5 else signal.default_int_handler(0, None)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(StoreWriter, "add", add_until_the_last_correction)
        forger.run(run_dir="cut", **keys)
    assert forger.run(run_dir="cut", **keys)["weights"] == whole["weights"]
    assert [demo.taught is not None for demo in forger.read_demos("cut/demos.h5")] == [False] * 2 + [True] * 4
    trained = [read_weights(Path("cut", name, "weights")) for name in ("uncorrected", "corrected-1", "")]
    assert [one.training["settings"]["demonstrations"] for one in trained] == [2, 4, 6]
    moved = [max(np.abs(one.trunk[name] - first).max() for name, first in trained[0].trunk.items()) for one in trained]
    assert 0 < 1.5 * moved[1] < moved[2]  # each round trains the last one's weights further


def test_a_script_labels_an_agents_play_and_the_next_agent_learns_the_labels(capsys):
    world = {"name": "custom", "id": "own_worlds:Shelf", "max_steps": 6}
    forger.record(world=world | {"demonstrator": "own_worlds:clear_the_shelf"}, episodes=2, stumble=0, workers=1)
    forger.extract(goal="pot")
    pupil = forger.pretrain(updates=1, run_dir="pupil", control={"epsilon": 1.0}, **SMALL)
    script = {"demonstrator": "own_worlds:clear_the_shelf"}
    for _ in range(2):
        forger.record(weights=pupil, world=script, trust=True, episodes=6, workers=1)
    demos = forger.read_demos("demos.h5")
    assert len({demo.seed for demo in demos}) == 14 and all(demo.taught.all() for demo in demos[2:])
    assert all(np.array_equal(demo.labels, demo.observations[:-1].argmax(axis=1)) for demo in demos[2:])
    assert any((demo.labels != demo.actions).any() for demo in demos[2:])

    weights = forger.pretrain(updates=150, run_dir="next", learner={"held_out": 0}, **SMALL)
    agreement = [forger.evaluate(weights=one, demos="demos.h5", trust=True) for one in (pupil, weights)]
    assert agreement[0]["agreement"] < 0.9 < agreement[1]["agreement"] and "cup" in agreement[1]["items"]
    assert json.loads(Path("runs/evaluate/agreement.json").read_text()) == agreement[1]
    forger.evaluate(weights=weights, trust=True, episodes=2, workers=1, run_dir="next")
    capsys.readouterr()
    forger.inspect(source="demos.h5", chain="chain.json")
    assert "needed the most help" in capsys.readouterr().out
    assert "needed the most help" in Path("next/report.html").read_text()


def test_an_agent_that_is_corrected_keeps_its_layer_noise_on_if_it_plays_with_it():
    world = {"name": "custom", "id": "own_worlds:Shelf", "max_steps": 6}
    script = {"demonstrator": "own_worlds:clear_the_shelf"}
    forger.record(world=world | script, episodes=2, stumble=0, workers=1)
    forger.extract(goal="pot")
    pupil = read_weights(forger.pretrain(updates=1, **SMALL | {"network.noisy": True}))

    def actions(noise):
        weights = replace(pupil, control=ControlSettings(temperature=0.0, noise=noise))
        save_weights(weights, Path(f"{noise}"))
        demos = forger.record(weights=f"{noise}", demos=f"{noise}.h5", world=script, trust=True, episodes=6, workers=1)
        return [demo.actions.tolist() for demo in forger.read_demos(demos)]

    assert actions(noise=True) != actions(noise=False)


def test_the_subtask_with_the_most_corrected_steps_is_named(capsys):
    held = {"key": [0, 0, 0, 1, 1, 1, 1], "door": [0, 0, 0, 0, 0, 0, 1]}
    forger.add_demos(
        [counting(6, inventory=held), counting(6, inventory=held, taught=[1, 0, 0, 1, 1, 0])], world="custom"
    )
    forger.inspect(source="demos.h5")
    said = capsys.readouterr().out
    assert ["door", "3", "2", "67%"] in [line.split() for line in said.splitlines()] and "door needed the most" in said


def test_episodes_are_dropped_trimmed_and_merged_into_a_new_store():
    episode = counting(5, inventory={"gem": range(6)}, rewards=range(5), terminal=True, taught=[0, 0, 1, 1, 0])
    forger.add_demos([episode | {"name": name} for name in "abc"], world="custom", demos="one.h5")
    forger.add_demos([episode | {"name": name} for name in "cde"], world="custom", demos="two.h5")
    before = Path("one.h5").read_bytes()
    assert main(["edit", "demos=[one.h5,two.h5]", "drop=[0,d]", "trim={b:[1,-1],5:[2,null]}", "into=new.h5"]) == 0
    b, c, e = forger.read_demos("new.h5")
    assert [(demo.name, len(demo), demo.terminal) for demo in (b, c, e)] == [
        ("b", 3, False),
        ("c", 5, True),
        ("e", 3, True),
    ]
    kept = b.observations.ravel(), b.inventory["gem"], b.actions, b.rewards, b.taught
    assert [rows.tolist() for rows in kept] == [[1.5, 2.5, 3.5, 4.5], [1, 2, 3, 4], [1, 2, 0], [1, 2, 3], [0, 1, 1]]
    assert Path("one.h5").read_bytes() == before


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"into": "demos.h5"}, "is there already"),
        ({"drop": [2]}, "from 0 to 1"),
        ({"drop": [0, 1]}, "leave no episode"),
        ({"trim": {0: [4, 2]}}, "within its 5 steps"),
        ({"demos": ["demos.h5", "other.h5"]}, "other.h5 is for"),
    ],
)
def test_a_bad_edit_writes_nothing(keys, words):
    forger.add_demos([counting(5), counting(4)], world="custom")
    forger.add_demos([counting(2)], world="custom", demos="other.h5")
    with pytest.raises(forger.ForgerError, match=words):
        forger.edit(**{"into": "new.h5"} | keys)
    assert sorted(path.name for path in Path().iterdir()) == ["demos.h5", "other.h5"]


def test_a_store_cannot_name_a_program():
    with h5py.File(forger.add_demos([counting(3)], world="custom"), "r") as store, h5py.File("other.h5", "w") as other:
        store.copy("episodes", other)
        settings = json.loads(store.attrs["world_settings"]) | {"program": "/bin/false"}
        other.attrs.update(dict(store.attrs) | {"world_settings": json.dumps(settings)})
    assert "program" not in forger.read_demos("other.h5").world_settings
