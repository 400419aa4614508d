import os
import tarfile
from pathlib import Path

import pytest

import forger
from forger.chains.rules import load_rules

# Real third-party recordings, which are not ours to ship. CONTRIBUTING.md lists them.
SAMPLES = Path(os.environ.get("FORGER_SAMPLES", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def samples():
    if not SAMPLES.is_dir():
        pytest.skip("the third-party sample files are absent; set FORGER_SAMPLES to their folder")
    return SAMPLES


@pytest.fixture(scope="session")
def crafter_rules():
    return load_rules("crafter")


@pytest.fixture(scope="session")
def minerl_rules():
    return load_rules("minerl")


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory):
    """A finished Crafter run. Tests must leave it as it is."""
    folder = tmp_path_factory.mktemp("tiny") / "run"
    forger.run(
        recipe="smoke",
        run_dir=folder,
        workers=1,
        world={"max_steps": 100},
        record={"episodes": 5},
        pretrain={"updates": 60},
        evaluate={"episodes": 2},
    )
    return folder


@pytest.fixture(scope="session")
def checkpoints(samples, tmp_path_factory):
    """Checkpoints in the original's three forms, and the Q values that it gives for them."""
    folder = tmp_path_factory.mktemp("checkpoints")
    with tarfile.open(samples / "checkpoints" / "original-format.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder
