"""Installing MineRL, and what is said before any game starts."""

import os
import subprocess
import tarfile
from pathlib import Path

import pytest
import yaml

import forger
from forger.commands.table import COMMANDS
from forger.config.keys import flattened, value_of
from forger.config.sections import WorldSettings
from forger.errors import ForgerError
from forger.worlds import world_kind
from forger.worlds.minerl import install

ROOT = Path(__file__).parents[1]
VERSION_1 = Path(__file__).parent / "formats" / "v1" / "minerl"


@pytest.mark.skipif(not os.environ.get("CI"), reason="it downloads 70 MB from the package index; set CI=1")
def test_the_patch_fits_the_real_source_package_and_nothing_else(tmp_path):
    file = (source := install.download(tmp_path)) / install.GRADLE_FILE
    before = file.read_text().splitlines()
    install.patch(source)
    after = file.read_text().splitlines()
    (gone,), (repository, plugin) = (
        [line for line in one if line not in other] for one, other in ((before, after), (after, before))
    )
    assert "dcfaf61" in gone and "org.spongepowered:mixingradle:0.6-SNAPSHOT" in plugin
    assert "spongepowered" in repository and after.index(repository) < after.index(plugin)
    assert os.access(file.with_name("gradlew"), os.X_OK)
    with pytest.raises(ForgerError, match="not the one of minerl"):
        install.patch(source)


def test_the_source_package_unpacks_on_a_python_whose_tarfile_has_no_filters(tmp_path, monkeypatch):
    extractall = tarfile.TarFile.extractall
    with tarfile.open(tmp_path / "minerl-0.4.4.tar.gz", "w:gz") as archive:
        archive.add(__file__, "minerl-0.4.4/setup.py")
    monkeypatch.delattr(tarfile, "data_filter", raising=False)
    monkeypatch.setattr(tarfile.TarFile, "extractall", lambda archive, path: extractall(archive, path))
    monkeypatch.setattr(install, "_pip", lambda *arguments, **environment: None)
    assert (install.download(tmp_path) / "setup.py").is_file()


def test_the_makefile_and_the_image_install_the_game_in_the_same_way():
    assert all(f"-m {install.__name__}" in (ROOT / name).read_text() for name in ("Makefile", "docker/Dockerfile"))


def test_another_minerl_is_told_which_one_is_needed(tmp_path, monkeypatch):
    (tmp_path / "minerl-1.0.2.dist-info").mkdir()
    (tmp_path / "minerl-1.0.2.dist-info/METADATA").write_text("Name: minerl\nVersion: 1.0.2\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ForgerError, match=r"needs minerl 0\.4\.4, and 1\.0\.2"):
        world_kind("minerl").start(WorldSettings("minerl", id="MineRLTreechop-v0"), 0)


def test_an_attached_game_is_refused_where_it_would_not_be_on_localhost(tmp_path):
    with pytest.raises(ForgerError, match="only as localhost"):
        forger.run(recipe="minerl-diamond", workers="ray", world={"ports": [9000]}, run_dir=tmp_path / "run")
    command = [ROOT / "docker/evaluate.sh", "crafter-pretrained", tmp_path / "results"]
    ended = subprocess.run(command, env=os.environ | {"TARGET": "minerl-client"}, capture_output=True, text=True)
    assert (ended.returncode, "has no game" in ended.stderr, list(tmp_path.iterdir())) == (2, True, [])


@pytest.mark.parametrize("task", ["treechop", "diamond"])
def test_the_recipes_have_our_learner_and_the_papers_have_the_originals_budget(task):
    ours, paper = (COMMANDS["run"].configure({"recipe": f"minerl-{task}{end}"}).settings for end in ("", "-paper"))
    assert (ours.network.name, ours.online.loss, ours.online.schedule) == ("general", "dqfd", "floor")
    assert (paper.learner.margin_loss, paper.online.forget_over) == ("hinge", 50)
    assert paper.forge.steps == 1_000_000 * paper.world.frame_skip
    assert paper.warm_up.steps == (250 * 8000 if task == "diamond" else None)


@pytest.mark.parametrize("task", ["treechop", "diamond"])
def test_a_run_that_an_old_recipe_began_goes_on_with_its_settings(task, tmp_path):
    """Each file is the config.yaml that commit 40fe931 writes for the recipe."""
    (tmp_path / "config.yaml").write_bytes((VERSION_1 / f"{task}.yaml").read_bytes())
    settings = COMMANDS["run"].configure({"recipe": f"minerl-{task}", "run_dir": tmp_path}).settings
    stored = flattened(type(settings), yaml.safe_load((tmp_path / "config.yaml").read_text()))
    assert {name: value_of(settings, name) for name in stored} == stored | {"run_dir": str(tmp_path)}
    assert not settings.network.shared
