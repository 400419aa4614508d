"""A command replaces only what forger wrote, never an input, and keeps a copy of what differs."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import trajectory

import forger
from forger.agent.storage import read_weights
from forger.config.sections import WorldSettings
from forger.demos.appending import appending
from forger.errors import ForgerError
from forger.io.files import checksums
from forger.worlds import world_kind

PLAY = {"trust": True, "workers": 1}
FORGE = {"steps": 20, "validation_episodes": 1, "validations": 1, "online": {"start": 2, "batch_size": 8}, **PLAY}


@pytest.fixture(autouse=True)
def in_a_run(small_run, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(small_run, tmp_path / "run"))


@pytest.mark.parametrize(
    ("command", "keys", "mine"),
    [
        ("extract", {"chain": "other.h5"}, "other.h5"),
        ("extract", {"goal": "coin"}, "chain.json"),
        ("evaluate", {"weights": "weights", "run_dir": "out", "episodes": 1, **PLAY}, "out/report.html"),
        ("evaluate", {"weights": "weights", "run_dir": "out", "episodes": 1, **PLAY}, "out/evaluation.json"),
        ("compare", {"runs": ["."], "run_dir": "."}, "comparison.csv"),
        ("inspect", {"source": "demos.h5", "sheet": "photo.png"}, "photo.png"),
        ("export", {"weights": "weights"}, "export/2026/notes.txt"),
        ("export", {"weights": "weights"}, "export/mine.onnx"),
        ("pretrain", {"items": ["gem"], "run_dir": ".", "updates": 1, "trust": True}, "weights/notes.txt"),
        ("forge", {"weights": "weights", "run_dir": "out", **FORGE}, "out/forging/best/notes.txt"),
        ("run", {"recipe": "smoke", "run_dir": "out"}, "out/config.yaml"),
    ],
)
def test_a_file_of_the_users_is_refused_and_left_alone(command, keys, mine):
    Path(mine).parent.mkdir(parents=True, exist_ok=True)
    Path(mine).write_text("mine")
    with pytest.raises(ForgerError, match="is not as forger wrote it"):
        getattr(forger, command)(**keys)
    assert Path(mine).read_text() == "mine"


def test_an_input_is_never_written_over():
    shutil.copytree("weights", "out/forging/last")
    Path("rules.yaml").write_text("version: 1\ngoal: gem\ngather: {coin: {}, gem: {}}\n")
    before = checksums(Path())
    for command, keys in (
        (forger.forge, {"weights": "out/forging/last", "demos": "demos.h5", "run_dir": "out", **FORGE}),
        (forger.extract, {"chain": "rules.yaml", "world": {"rules": "rules.yaml"}}),
        (forger.extract, {"chain": "demos.h5"}),
        (forger.export, {"weights": "weights", "into": "."}),
    ):
        with pytest.raises(ForgerError, match="would overwrite the input"):
            command(**keys)
    assert checksums(Path()) == before


def test_a_result_that_differs_is_kept_and_the_same_one_leaves_no_copy():
    chain, evaluation, weights = (
        Path("chain.json").read_text(),
        Path("evaluation.json").read_text(),
        read_weights(Path("weights")),
    )
    forger.extract()
    assert not Path("earlier").exists()
    forger.evaluate(weights="weights", episodes=1, run_dir=".", **PLAY)
    forger.pretrain(items=["gem"], updates=1, run_dir=".", trust=True)
    forger.extract(goal="coin")
    assert Path("earlier/1/evaluation.json").read_text() == evaluation and Path("earlier/1/report.html").exists()
    assert read_weights(Path("earlier/2/weights")).fingerprint() == weights.fingerprint()
    assert Path("earlier/3/chain.json").read_text() == chain != Path("chain.json").read_text()


def test_forging_finds_its_store_and_its_scores_do_not_outlive_its_tensors(capsys):
    Path("data").mkdir()
    Path("demos.h5").rename("data/mine.h5")
    with pytest.raises(ForgerError, match="The store that weights learned from can't be found"):
        Path(".pretrain-receipt.json").unlink()
        forger.forge(weights="weights", run_dir="forged", **FORGE)
    given = forger.pretrain(demos="data/mine.h5", updates=1, network={"hidden": 4}, run_dir="given")
    forged = forger.forge(weights=given, run_dir="forged", **FORGE)
    assert json.loads(Path("forged/.forge-receipt.json").read_text())["demos"].endswith("data/mine.h5")
    assert forger.evaluate(weights=forged, episodes=1, run_dir="forged", **PLAY)["validation"]
    forger.forge(weights=forged, run_dir="again", **FORGE)
    forger.pretrain(demos="data/mine.h5", items=["gem"], updates=1, run_dir="forged", trust=True)
    assert not any("validation" in read_weights(one).training for one in (forged, Path("again/forging/last")))
    forger.inspect(source="forged")
    assert "is of other weights" in capsys.readouterr().out


def test_an_episode_is_new_unless_its_frames_are_the_same_too():
    first, second = trajectory(wood=[0, 1]), trajectory(wood=[0, 1])
    second.images[1, 5, 5] = 77
    for _ in range(2):
        with appending(Path("d.h5"), WorldSettings(), world_kind("crafter").layout) as store:
            for episode in (first, second, first):
                if not store.holds(episode):
                    store.add(episode)
    assert [demo.images[1, 5, 5, 0] for demo in forger.read_demos("d.h5")] == [1, 77]
