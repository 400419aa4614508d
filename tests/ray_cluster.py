"""Two Ray nodes, of which one is killed midway. test_ray.py runs this in namespaces of its own.

Ray asks cloud metadata addresses when it starts, so this refuses to run where there is a way out.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import forger
from forger.agent.storage import read_weights

ADDRESS = "127.0.0.1:6399"
RAY = Path(sys.executable).with_name("ray")


def start_node(*role, **environment):
    """A node doesn't see our working folder, and dies whole with its first process."""
    ray = [RAY, "start", "--block", "--num-cpus=1", "--object-store-memory=300000000"]
    hide = ["sh", "-c", 'mount -t tmpfs none "$0" && cd / && exec "$@"', Path.cwd()]
    apart = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
    return subprocess.Popen([*apart, *hide, *ray, *role], env=os.environ | environment, stdout=subprocess.DEVNULL)


def wait_for(second_node):
    import ray

    ray.init(ADDRESS)
    while ray.cluster_resources().get("CPU", 0) < 2:
        assert second_node.poll() is None
        time.sleep(0.2)
    ray.shutdown()


def main():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "there is a way out of this network namespace"
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
    os.environ["RAY_worker_niceness"] = "0"  # noqa: SIM112  # or the other tests would starve them
    (Path.home() / "ray_bootstrap_config.yaml").write_text("cluster_name: test\n")
    subprocess.run([RAY, "get-auth-token", "--generate"], check=True, stdout=subprocess.DEVNULL)  # as the manual has it
    start_node("--head", "--port=6399", "--include-dashboard=false")
    # The setting that keeps addresses on loopback also forbids joining, so this node is given its address outright.
    second = start_node(f"--address={ADDRESS}", "--node-ip-address=127.0.0.2", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="1")
    wait_for(second)
    shutil.copy(Path(__file__).with_name("own_worlds.py"), "mine.py")
    on_ray = {"workers": "ray", "workers.address": ADDRESS}
    found = {}

    world = {"name": "custom", "id": "mine.py:Slow", "demonstrator": "mine.py:press_the_lit", "max_steps": 6}
    Path("chain.json").write_text('["coin:2", "gem:1"]')
    training = {"network": {"shared": False, "hidden": 16}, "updates": 20, "learner": {"batch_size": 8}}
    playing = {"weights": "local/weights", "trust": True, "world": {"copies": 1}}
    forging = {"steps": 40, "validations": 1, "validation_episodes": 1, "online": {"round": 4, "start": 2}}
    forging["online"] |= {"updates_per_step": 0.2, "batch_size": 8}
    for place, workers in (("local", {"workers": 1}), ("ray", on_ray)):
        demos = forger.record(world=world, episodes=6, demos=f"{place}.h5", **workers)
        pretrained = forger.pretrain(demos=demos, run_dir=place, **training, **workers)
        forger.forge(demos=demos, run_dir=f"{place}-forged", **playing, **forging, **workers)
        if place == "ray":
            threading.Thread(target=kill_midway, args=(second,)).start()
        slow = playing | {"world": {"copies": 1, "arguments": {"seconds": 0.5 if place == "ray" else 0}}}
        found[place] = {
            "demonstrations": forger.read_demos(demos).fingerprint(),
            "pretrained": (pretrained / "manifest.json").read_text(),
            "forged": read_weights(Path(f"{place}-forged/forging/last")).fingerprint(),
            "evaluation": forger.evaluate(episodes=12, run_dir=place, checkpoint_every=0, **slow, **workers),
        }
        del found[place]["evaluation"]["settings"]["world.arguments"]  # only Ray's world is slow
    Path("found.json").write_text(json.dumps(found))


def kill_midway(node):
    while not Path("ray/evaluate-checkpoint.h5").exists():
        time.sleep(0.05)
    node.kill()


if __name__ == "__main__":
    main()
