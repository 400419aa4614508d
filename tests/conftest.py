import os
import tarfile
import tempfile
from pathlib import Path

import pytest
from wandb_server import WandbServer

import forger
from forger.chains.rules import load_rules

# Real third-party recordings, which are not ours to ship. CONTRIBUTING.md lists them.
SAMPLES = Path(os.environ.get("FORGER_SAMPLES", Path(__file__).parents[2] / "shared" / "data"))


def pytest_configure(config):
    """Compiling is most of the tests' time, so do it quickly, and once for all the processes that they start."""
    if "TF_XLA_FLAGS" not in os.environ:
        cache = tempfile.TemporaryDirectory()
        config.add_cleanup(cache.cleanup)
        os.environ["TF_XLA_FLAGS"] = f"--tf_xla_persistent_cache_directory={cache.name}"
        quick = "--xla_backend_optimization_level=1 --xla_llvm_disable_expensive_passes=true"
        os.environ.setdefault("XLA_FLAGS", quick)  # level 0 gives NaN in some graphs


def pytest_collection_modifyitems(items):
    """The slowest file goes first, or one process would be left to finish it alone."""
    items.sort(key=lambda item: item.path.name != "test_ray.py")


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
        forge={"steps": None},
        evaluate={"episodes": 2},
    )
    return folder


@pytest.fixture(scope="session")
def small_run(tmp_path_factory):
    """A finished run in a world of three numbers, for tests of commands. They must leave it as it is."""
    folder = tmp_path_factory.mktemp("small") / "run"
    world = {"name": "custom", "id": "own_worlds:Slow", "demonstrator": "own_worlds:press_the_lit", "max_steps": 4}
    sizes = {
        "record.episodes": 2,
        "record.stumble": 0,
        "network.hidden": 4,
        "pretrain.updates": 2,
        "evaluate.episodes": 2,
    }
    forger.run(world=world, run_dir=folder, workers=1, **sizes)
    return folder


@pytest.fixture
def no_screen(monkeypatch):
    """Windows open in memory."""
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")


@pytest.fixture(scope="session")
def checkpoints(samples, tmp_path_factory):
    """Checkpoints in the original's three forms, and the Q values that it gives for them."""
    folder = tmp_path_factory.mktemp("checkpoints")
    with tarfile.open(samples / "checkpoints" / "original-format.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(folder)
    return folder


@pytest.fixture(scope="session", autouse=True)
def wandb_server(tmp_path_factory):
    """Every test has wandb pointed at a loopback server, and its own cache, so none can reach out by mistake."""
    home = tmp_path_factory.mktemp("home")
    with WandbServer() as server, pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("WANDB_") or name.lower().endswith("_proxy")]:
            patch.delenv(name)
        for name in ("WANDB_DIR", "WANDB_DATA_DIR", "WANDB_CACHE_DIR", "WANDB_CONFIG_DIR", "WANDB_ARTIFACT_DIR"):
            patch.setenv(name, str(home))
        for name in ("WANDB_X_DISABLE_STATS", "WANDB_X_DISABLE_META", "WANDB_X_DISABLE_MACHINE_INFO"):
            patch.setenv(name, "true")
        patch.setenv("WANDB_BASE_URL", server.url)
        patch.setenv("WANDB_X_STATS_COREWEAVE_METADATA_BASE_URL", server.url)
        patch.setenv("WANDB_ERROR_REPORTING", "false")
        patch.setenv("WANDB_API_KEY", "k" * 40)
        patch.setenv("NETRC", str(home / "netrc"))
        patch.setenv("FORGER_CACHE", str(home / "forger"))
        yield server


@pytest.fixture
def traces(monkeypatch):
    """The name of each function that TensorFlow traces from here on. Python runs a function's body only to trace it."""
    from forger.networks import compiled

    names, function = [], compiled.tf.function

    def counting(body, *arguments, **options):
        def counted(*inputs):
            names.append(body.__name__)
            return body(*inputs)

        return function(counted, *arguments, **options)

    monkeypatch.setattr(compiled.tf, "function", counting)
    monkeypatch.setattr(compiled, "_kept", {})
    return names
