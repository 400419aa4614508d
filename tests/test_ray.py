import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

# No network but loopback, and every process inside ends with the first.
SEALED = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]


def can_seal():
    tools = all(map(shutil.which, ("unshare", "ip", "mount")))
    return tools and not subprocess.run([*SEALED, "ip", "link", "set", "lo", "up"], capture_output=True).returncode


@pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="Ray isn't installed")
def test_two_nodes_with_no_shared_disk_give_the_local_results_though_one_is_killed(tmp_path):
    if not can_seal():
        pytest.skip("no network namespace can be made here, and Ray must not start outside one")
    with tempfile.TemporaryDirectory() as home:  # a socket's path must be short
        environment = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
        result = subprocess.run(
            [*SEALED, sys.executable, Path(__file__).with_name("ray_cluster.py")],
            cwd=tmp_path,
            env=environment | {"HOME": home, "RAY_TMPDIR": home},
            capture_output=True,
            text=True,
            timeout=420,
        )
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    found = json.loads((tmp_path / "found.json").read_text())
    assert found["ray"] == found["local"]
    assert "was lost" in result.stdout
