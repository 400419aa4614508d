"""Passing weights on: with the real wandb SDK against a loopback server, and as zips."""

import json
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from wandb_server import State

import forger
from forger.errors import ForgerError
from forger.hub.locate import locate_weights
from forger.hub.wandb_session import finishing, start_run

NAME = "me/forger/agent"


@pytest.fixture(autouse=True)
def server(wandb_server, tmp_path, monkeypatch):
    import wandb

    wandb_server.state = State()
    monkeypatch.setenv("FORGER_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    yield wandb_server.state
    wandb.teardown()


@pytest.fixture
def published(tiny_run):
    return forger.publish(weights=tiny_run / "weights", artifact=NAME, aliases=["best"])


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_publish_download_and_evaluate_give_the_same_bytes_and_episodes(published, server, tiny_run):
    (version,) = server.versions
    facts, source = json.loads(version.facts["metadata"]), json.loads((tiny_run / "evaluation.json").read_text())
    assert (published, version.facts["artifactTypeName"]) == (f"{NAME}:v0", "weights")
    assert sorted(version.aliases) == ["best", "latest"]
    assert (facts["chain"], facts["evaluation"]["items"]) == (source["chain"], source["items"])
    assert facts["config"]["updates"] == 60 and "tensorflow" in facts["versions"]

    server.runs.clear()
    assert contents(forger.download(artifact=f"{NAME}:best", weights="copy")) == contents(tiny_run / "weights")
    assert forger.evaluate(weights=NAME, episodes=2, workers=1) == source
    assert not server.runs


def test_what_was_downloaded_works_offline_and_latest_moves_on(published, server, monkeypatch, capsys):
    first = locate_weights(NAME)
    forger.publish(weights="crafter-pretrained", artifact=NAME)
    second = locate_weights(NAME)
    assert contents(second) == contents(locate_weights("crafter-pretrained"))
    server.broken = "silent"
    monkeypatch.setenv("WANDB_HTTP_TIMEOUT", "1")
    assert (locate_weights(f"{NAME}:v0"), locate_weights(NAME)) == (first, second)
    assert "downloaded before" in capsys.readouterr().out


def test_download_leaves_other_weights_alone(published):
    Path("mine").mkdir()
    Path("mine/manifest.json").write_text("precious")
    with pytest.raises(ForgerError, match="holds other files"):
        forger.download(artifact=NAME, weights="mine")
    assert contents("mine") == {Path("manifest.json"): b"precious"}
    assert forger.download(artifact=NAME) == forger.download(artifact=NAME) == Path("weights/agent").resolve()


def test_a_corrupted_file_leaves_no_folder(published, server):
    server.files["0/trunk.h5"] = server.files["0/trunk.h5"][::-1]
    with pytest.raises(ForgerError, match="Can't download"):
        forger.download(artifact=NAME, weights="copy")
    assert not Path("copy").exists() and not list(Path("cache").rglob("*.h5"))


def test_an_artifact_cannot_write_outside_its_folder(published, server):
    manifest = json.loads(server.files["0/manifest"])
    manifest["contents"]["../escape.h5"] = manifest["contents"]["trunk.h5"]
    server.files["0/manifest"] = json.dumps(manifest).encode()
    with pytest.raises(ForgerError, match="escape"):
        forger.download(artifact=NAME)
    assert not list(Path().rglob("escape.h5"))


def test_no_key_is_a_message_and_not_a_prompt(monkeypatch):
    monkeypatch.delenv("WANDB_API_KEY")
    for call, keys in ((forger.publish, {"weights": "crafter-pretrained"}), (forger.download, {})):
        with pytest.raises(ForgerError, match="no wandb key"):
            call(artifact=NAME, **keys)
    with pytest.raises(ForgerError, match="no wandb key"):
        forger.run(recipe="smoke", logger="wandb")
    assert not Path("runs").exists()


def test_no_such_artifact():
    with pytest.raises(ForgerError, match=r"Can't fetch me/forger/agent:v7.*not found"):
        forger.load(f"{NAME}:v7")


@pytest.mark.parametrize(("fault", "cause"), [("down", ""), ("silent", "did not answer"), ("uploads", "")])
def test_a_failing_server_is_a_message(server, monkeypatch, fault, cause):
    server.broken = fault
    monkeypatch.setenv("WANDB_HTTP_TIMEOUT", "1")
    with pytest.raises(ForgerError, match=f"Can't publish.*{cause}"):
        forger.publish(weights="crafter-pretrained", artifact=NAME)


def test_a_mistyped_path_is_not_sent_to_the_server(server):
    with pytest.raises(ForgerError, match="no weights in runs/quikstart/weights"):
        forger.load("runs/quikstart/weights")
    assert not server.operations


def test_an_evaluation_of_other_weights_is_refused(tiny_run):
    with pytest.raises(ForgerError, match="no evaluation of these weights"):
        forger.publish(weights="crafter-pretrained", artifact=NAME, evaluation=tiny_run / "evaluation.json")


def test_weights_are_linked_to_the_run_that_logged_their_training(tiny_run, server):
    weights = forger.pretrain(demos=tiny_run / "demos.h5", chain=tiny_run / "chain.json", updates=2, logger="wandb")
    assert "wood/margin_loss" in server.history[0]
    forger.publish(weights=weights, artifact=NAME)
    assert {server.versions[0].facts["runName"]} == set(server.runs)
    server.deleted.append(server.runs[0])
    assert forger.publish(weights=weights, artifact=NAME) == f"{NAME}:v1"
    assert server.versions[1].facts["runName"] not in server.deleted


def test_a_run_whose_last_uploads_time_out_says_how_to_send_them(server, monkeypatch, capsys):
    monkeypatch.setenv("WANDB_HTTP_TIMEOUT", "1")
    with finishing(start_run(Path(), project="forger")) as run:
        assert run.settings.x_graphql_timeout_seconds == 1
        server.broken = "silent"
    assert "To send the rest: wandb sync" in capsys.readouterr().out


def test_offline_publishing_says_how_to_sync_and_that_works(server, monkeypatch, capsys):
    with monkeypatch.context() as offline:
        offline.setenv("WANDB_MODE", "offline")
        forger.publish(weights="crafter-pretrained", artifact=NAME)
    assert not server.operations
    run_folder = re.search("run: wandb sync (.*)", capsys.readouterr().out)[1]
    subprocess.run([sys.executable, "-m", "wandb", "sync", run_folder], check=True, capture_output=True)
    assert server.files["0/trunk.h5"] == (locate_weights("crafter-pretrained") / "trunk.h5").read_bytes()


def test_the_originals_layout_goes_the_same_way(checkpoints):
    for item in ("log", "cobblestone", "iron_ore", "diamond"):
        shutil.copytree(checkpoints / "minerl_dqfd", Path("original") / item)
    name = forger.publish(weights="original", artifact="me/ForgER/forger")
    assert contents(forger.download(artifact=name)) == contents("original")
    assert len(forger.load(name).chain) == 16


@pytest.mark.parametrize("inside", [".", "weights"])
def test_a_zip_of_weights_or_of_their_run_is_as_good_as_the_folder(tiny_run, inside):
    archive = shutil.make_archive("my weights", "zip", tiny_run / inside)
    assert contents(locate_weights(archive)) == contents(tiny_run / "weights")


@pytest.mark.parametrize("member", ["../escape", "a/../../escape", "..\\escape"])
def test_a_zip_cannot_write_outside_its_folder(member):
    with zipfile.ZipFile("bad.zip", "w") as archive:
        archive.writestr(member, "x")
    with pytest.raises(ForgerError, match="points outside"):
        forger.load("bad.zip")
    assert list(Path().iterdir()) == [Path("bad.zip")]
