import shutil

import numpy as np
import pytest

import forger
from forger.errors import ForgerError


@pytest.fixture
def log_chain(tmp_path):
    (tmp_path / "chain.json").write_text('["log:1", "craft:0:planks", "planks:4"]')
    return tmp_path / "chain.json"


@pytest.mark.parametrize("form", ["minerl_dqfd", "tf1_minerl_dqfd", "tf1_minerl_dqfd_by_name"])
def test_q_values_are_the_originals(checkpoints, tmp_path, log_chain, form):
    shutil.copytree(checkpoints / form, tmp_path / "weights" / "log")
    expected = np.load(checkpoints / "expected.npz")
    q = forger.load(tmp_path / "weights", chain=log_chain).q_values("log", expected["observations"])
    assert q == pytest.approx(expected[form.removesuffix("_by_name")], abs=1e-4)


def test_a_gathering_item_without_weights_is_named(checkpoints, tmp_path):
    for item in ("log", "iron_ore", "diamond"):
        shutil.copytree(checkpoints / "minerl_dqfd", tmp_path / item)
    with pytest.raises(ForgerError, match="no weights for cobblestone, which"):
        forger.load(tmp_path)


def test_a_checkpoint_without_its_data_is_named(samples, tmp_path, log_chain):
    (tmp_path / "log").mkdir()
    shutil.copy(samples / "checkpoints/minerl_dqfd.ckpt.index", tmp_path / "log/model.ckpt.index")
    with pytest.raises(ForgerError, match=r"log/model\.ckpt is damaged or lacks its \.data file"):
        forger.load(tmp_path, chain=log_chain)
