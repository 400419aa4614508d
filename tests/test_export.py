"""ONNX exports."""

import json
import re
import shutil
import subprocess
import sys
import zipfile
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
from helpers import blank_weights

import forger
from forger.agent.exporting import to_onnx
from forger.agent.runtime import runtime_for
from forger.agent.subagents import SubAgents
from forger.config.sections import WorldSettings
from forger.errors import ForgerError
from forger.networks.backend import tf
from forger.networks.tensor_ops import floats_from_bytes, without_bitcasts

NETWORKS = [
    {"name": "general"},
    {"name": "general", "version": 1},
    {"name": "tiles", "noisy": True},
    {"name": "minerl_dqfd", "shared": False, "noisy": True},
]
WITHOUT_TENSORFLOW = """
import json, sys
sys.modules.update(tensorflow=None, keras=None, wandb=None, tf2onnx=None)
import numpy, forger
forger.load(sys.argv[1], goal="table").act(numpy.zeros((64, 64, 3), "u1"))
forger.watch(weights=sys.argv[1], episodes=1, speed=1000, world={"max_steps": 2})
forger.evaluate(weights=sys.argv[1], goal="stone", episodes=3, workers=1, run_dir=sys.argv[2])
"""
AS_A_PLAYER = """
import json, sys
unpacked, export, frames, *absent = sys.argv[1:]
sys.path.insert(0, unpacked)
sys.modules.update(dict.fromkeys(absent))
import numpy, forger
assert forger.__file__.startswith(unpacked)
agent = forger.load(export)
agent.reset(0)
print(json.dumps([agent.act(frame, {}, 0) for frame in numpy.load(frames)]))
"""


@pytest.mark.parametrize("network", NETWORKS, ids=str)
def test_q_values_match_over_an_episode(network):
    weights = SubAgents(
        blank_weights("wood:1 sapling:1", WorldSettings(frame_stack=2), **network), ["wood", "sapling"]
    ).export()
    runtimes, encode = [runtime_for(weights), runtime_for(to_onnx(weights))], weights.inputs.start()
    memories = [[()] * 2] * 2
    for count, pair in enumerate(np.random.default_rng(0).integers(256, size=(3, 2, 64, 64, 3), dtype=np.uint8)):
        states = np.array([np.concatenate([encode(image, {"wood": count}, None) for image in pair], axis=-1)] * 2)
        steps = [one.step(["sapling", "wood"], states, memory) for one, memory in zip(runtimes, memories, strict=True)]
        (theirs, ours), memories = zip(*steps, strict=True)
        assert np.abs(ours - theirs).max() < 1e-4 < np.abs(ours[0] - ours[1]).max()


def test_floats_are_read_from_their_bytes_exactly():
    numbers = np.array([0, 1, -1, 0.1, -3.5e-20, 7e30, 2304, 1.17549435e-38], "<f4")
    with without_bitcasts():
        assert floats_from_bytes(tf.constant(numbers.view("u1").reshape(-1, 4))).numpy().tolist() == numbers.tolist()


def test_an_export_plays_with_no_tensorflow_as_its_source_does(tmp_path, no_screen):
    folder = forger.export(weights="crafter-pretrained", into=tmp_path / "export")
    assert sorted(file.suffix for file in folder.iterdir()) == [".json", ".onnx", ".txt", ".whl"]
    assert "tensorflow" not in (needs := (folder / "requirements.txt").read_text()) and "onnxruntime" in needs
    subprocess.run([sys.executable, "-c", WITHOUT_TENSORFLOW, folder, tmp_path / "run"], check=True)
    source = forger.evaluate(weights="crafter-pretrained", goal="stone", episodes=3, workers=1, run_dir=tmp_path)
    assert json.loads((tmp_path / "run/evaluation.json").read_text())["episodes"] == source["episodes"]

    with pytest.raises(ForgerError, match="an export, which only plays"):
        forger.forge(weights=folder, demos=None, run_dir=tmp_path / "forged")
    with pytest.raises(ForgerError, match="is not as forger wrote it"):
        forger.export(weights=folder, into=tmp_path / "run")
    both = forger.combine(weights=["crafter-pretrained", folder], run_dir=tmp_path / "both")
    assert forger.load(forger.export(weights=both, into=folder)).chain == forger.load("crafter-pretrained").chain
    (folder / "0/network.onnx").write_bytes(b"")
    with pytest.raises(ForgerError, match="fails its checksum"):
        forger.load(folder)


@pytest.mark.parametrize(
    ("name", "also_needs"), [("crafter-pretrained", ["crafter", "pillow"]), ("montezuma-pretrained", [])]
)
def test_an_exports_player_acts_with_only_the_packages_that_it_asks_for(name, also_needs, tiny_run, tmp_path):
    folder = forger.export(weights=name, into=tmp_path / "export")
    with zipfile.ZipFile(*folder.glob("*.whl")) as wheel:
        wheel.extractall(unpacked := tmp_path / "unpacked")
    (player,) = metadata.distributions(path=[str(unpacked)])
    needs = {re.split(r"\W", line)[0] for line in player.requires}
    assert needs == {"numpy", "onnxruntime", "pyyaml", *also_needs[:1]}
    assert sum(file.size or 0 for file in player.files) < 2e6 and all(
        Path(file.locate()).exists() for file in player.files
    )

    there = needs | {"forger-rl", *also_needs}
    absent = [
        module for module, of in metadata.packages_distributions().items() if there.isdisjoint(map(str.lower, of))
    ]
    frames = forger.read_demos(tiny_run / "demos.h5")[0].images[:20]
    np.save(tmp_path / "frames.npy", frames := frames if also_needs else np.resize(frames, (20, 210, 160, 3)))
    command = [sys.executable, "-c", AS_A_PLAYER, unpacked, folder, tmp_path / "frames.npy", *absent]
    actions = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    agent = forger.load(name)
    agent.reset(0)
    assert actions == [agent.act(frame, {}, 0) for frame in frames] and len(set(actions)) > 1


def test_the_originals_weights_are_exported(checkpoints, tmp_path):
    shutil.copytree(next(checkpoints.glob("tf1*/model.ckpt.index")).parent, tmp_path / "weights" / "log")
    folder = forger.export(weights=tmp_path / "weights", chain="minerl-treechop", into=tmp_path / "export")
    states = np.random.default_rng(0).integers(256, size=(2, 64, 64, 6), dtype=np.uint8)
    theirs = forger.load(tmp_path / "weights", "minerl-treechop").q_values("log", states)
    assert forger.load(folder).q_values("log", states) == pytest.approx(theirs, abs=1e-4)
