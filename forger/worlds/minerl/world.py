"""The minerl client behind the World protocol."""

import contextlib
import importlib.util
import logging
from pathlib import Path
from typing import Any

import numpy as np

from forger.config.sections import WorldSettings
from forger.errors import ForgerError, unknown
from forger.step import TIME_LIMIT, Step
from forger.worlds.minerl.rewards import VALUES, diamonds_in
from forger.worlds.protocol import WorldLostError

_TREECHOP = "MineRLTreechop-v0"
IDS = (_TREECHOP, *(f"MineRLObtain{goal}{pay}-v0" for goal in ("IronPickaxe", "Diamond") for pay in ("", "Dense")))


def game_is_built() -> bool:
    """Whether minerl was installed with Minecraft. Without it, a launch would try to download and build one."""
    package = importlib.util.find_spec("minerl")
    return bool(
        package and package.origin and any(Path(package.origin).parent.glob("Malmo/Minecraft/build/libs/*.jar"))
    )


class MineRLWorld:
    """Starts Minecraft, or attaches to the game on this worker's port. After a failure the next reset does so anew."""

    def __init__(self, settings: WorldSettings, worker: int) -> None:
        if settings.id not in IDS:
            raise unknown("world.id", settings.id, IDS)
        try:
            from minerl.env.malmo import InstanceManager
        except ImportError as error:
            raise ForgerError(
                f"world=minerl needs the minerl package ({error}). See docs/minerl.md to install it."
            ) from error
        logging.getLogger("minerl").setLevel(logging.CRITICAL)  # its failures are reported here, once
        self._settings, self._manager = settings, InstanceManager
        self._port = settings.ports[worker] if settings.ports else None
        if self._port is None and not game_is_built():
            raise ForgerError(
                "This minerl was installed without the game. Attach to a running one with world.ports=[PORT], "
                "or install the game as docs/minerl.md shows."
            )
        self._env: Any = None
        self._others_games = self._games()
        self._steps = 0
        self._inventory: dict[str, int] = {}

    def reset(self, seed: int) -> Step:
        self._steps, self._inventory = 0, {}
        try:
            self._env = self._env or self._connect()
            self._env.seed(int(seed))  # covers one reset only
            return self._read(self._env.reset(), 0.0, None)
        except Exception as error:  # the client fails with anything from a timeout to an AssertionError
            raise self._lost(error) from error

    def step(self, action: dict[str, Any]) -> Step:
        try:
            observation, reward, done, info = self._env.step(action)
        except Exception as error:
            raise self._lost(error) from error
        if "error" in info:  # the observation that comes with it is random
            raise self._lost(info["error"])
        self._steps += 1
        timed_out = self._steps >= min(self._settings.max_steps, self._env.spec.max_episode_steps)
        return self._read(observation, float(reward), TIME_LIMIT if timed_out else "game over" if done else None)

    def close(self) -> None:
        env, self._env = self._env, None
        if env is not None:
            with contextlib.suppress(OSError):
                env.close()
        # The client forgets a game that it launched in place of a dead one, and would reuse one that we attached to.
        for game in self._games() - self._others_games:
            self._manager._instance_pool.remove(game)
            if not game.existing and game.minecraft_process:
                game.close()

    def _games(self) -> set[Any]:
        return set(self._manager._instance_pool)

    def _connect(self) -> Any:
        import gym
        from minerl.env import _multiagent

        _multiagent.SOCKTIME = self._settings.timeout  # its own limit on a reply is four minutes
        # Left as managed, the client answers a refused connection by launching a game of its own.
        self._manager.managed = self._port is None
        if self._port is None:
            return gym.make(self._settings.id)
        return gym.make(self._settings.id, instances=[self._manager.add_existing_instance(self._port)])

    def _lost(self, cause: object) -> WorldLostError:
        self.close()
        return WorldLostError(f"port {self._port}: {cause!r}" if self._port else repr(cause))

    def _read(self, observation: dict[str, Any], reward: float, ending: str | None) -> Step:
        before = self._inventory
        if self._settings.id == _TREECHOP:
            inventory = {"log": before.get("log", 0) + round(reward)}
        else:
            inventory = {item: int(count) for item, count in observation["inventory"].items()}
            gained = {item: count - before.get(item, 0) for item, count in inventory.items()}
            inventory["diamond"] = before.get("diamond", 0) + diamonds_in(reward, gained)
            if ending and reward >= VALUES["iron_pickaxe"] and "IronPickaxe" in str(self._settings.id):
                # The craft ends the episode before the inventory can show it.
                inventory["iron_pickaxe"] = max(inventory["iron_pickaxe"], 1)
        self._inventory = inventory
        return Step(np.ascontiguousarray(observation["pov"]), inventory, reward, ending)
