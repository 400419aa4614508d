"""Who may import whom. Imports inside functions count too."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "forger"
# Each may import only those before it.
ORDER = (
    "errors step io config chains demos networks worlds replay agent rollout evaluation hub algorithms commands api cli"
)
LAYERS = ORDER.split()


def name_of(file):
    return ".".join(file.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__")


def imports_in(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{file} has a relative import"
            for alias in node.names:
                yield inner if (inner := f"{node.module}.{alias.name}") in FILES else node.module


FILES = {name_of(file): file for file in SOURCE.rglob("*.py")}
IMPORTS = {name: set(imports_in(file)) for name, file in FILES.items()}


def within(package, names):
    return {name for name in names if f"{name}.".startswith(f"{package}.")}


def reached_from(package):
    found, waiting = set(), within(package, IMPORTS)
    assert waiting
    while waiting:
        found |= waiting
        waiting = {other for name in waiting for other in IMPORTS.get(name, ())} - found
    return found


def test_imports_point_one_way():
    assert {name.split(".")[1] for name in FILES if "." in name} == {*LAYERS, "__main__"}
    for number, layer in enumerate(LAYERS):
        imported = {other for name in within(f"forger.{layer}", IMPORTS) for other in IMPORTS[name]}
        assert {name.partition(".")[2].partition(".")[0] for name in within("forger", imported)} <= set(
            LAYERS[: number + 1]
        )


@pytest.mark.parametrize("package", ["io", "config", "chains", "demos", "replay"])
def test_these_never_need_tensorflow(package):
    assert not within("tensorflow", reached_from(f"forger.{package}"))
    assert within("tensorflow", reached_from("forger.agent"))


def test_only_config_knows_hydra():
    knowing = {name for name, others in IMPORTS.items() if within("hydra", others) | within("omegaconf", others)}
    assert knowing and knowing == within("forger.config", knowing)


@pytest.mark.parametrize("package", ["worlds.crafter.encoder", "worlds.crafter.networks", "agent", "algorithms"])
def test_an_agent_cannot_peek_at_the_simulator_or_ask_the_expert(package):
    reached = reached_from(f"forger.{package}")
    assert not within("forger.worlds.crafter.sim", reached) | within("forger.worlds.crafter.expert", reached)


def test_the_expert_cannot_peek_either():
    assert not within("forger.worlds.crafter.sim", reached_from("forger.worlds.crafter.expert"))
    assert within("forger.worlds.crafter.sim", reached_from("forger.worlds.crafter"))


def test_one_loop_steps_a_world():
    outside = {name: file for name, file in FILES.items() if not within("forger.worlds", [name])}
    assert [name for name, file in outside.items() if "world.step(" in file.read_text()] == ["forger.rollout.episode"]


AS_A_LIBRARY = """
import ctypes, os, forger
touched, dup2, CDLL = [], os.dup2, ctypes.CDLL
os.dup2 = lambda *arguments: (touched.append("stderr"), dup2(*arguments))
CDLL.mallopt = lambda *arguments: touched.append("mallopt")
forger.add_demos([{"observations": [[0.0] * 4] * 2, "actions": [0]}], world={"name": "gymnasium", "id": "CartPole-v1"})
forger.load(forger.pretrain(updates=1, network={"hidden": 4}))
print(touched)
from forger.cli import main
main(["check", "chain=crafter-diamond"])
print(set(touched))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="mallopt is glibc's")
def test_only_the_command_line_changes_its_process(tmp_path):
    said = subprocess.run(
        [sys.executable, "-c", AS_A_LIBRARY], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert [line for line in said.stdout.splitlines() if line.startswith(("[", "{"))] == ["[]", "{'mallopt'}"]
