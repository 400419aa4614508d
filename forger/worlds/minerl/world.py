"""The minerl client behind the World protocol."""

import contextlib
import copy
import importlib.util
import logging
from collections.abc import Collection, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from forger.config.sections import WorldSettings
from forger.errors import ForgerError, unknown
from forger.step import TIME_LIMIT, Step
from forger.worlds.minerl.rewards import diamonds_in
from forger.worlds.protocol import WorldLostError

VERSION, INSTALL = "0.4.4", "In forger's folder, with JDK 8 first on PATH, run: make install-minerl"
_TREECHOP, _GAME_OVER = "MineRLTreechop-v0", "game over"
# What each ends on.
GOALS = {_TREECHOP: ("log", 64)} | {
    f"MineRLObtain{name}{pay}-v0": (item, 1)
    for name, item in (("IronPickaxe", "iron_pickaxe"), ("Diamond", "diamond"))
    for pay in ("", "Dense")
}


def installed_version() -> str | None:
    return next((package.version for package in metadata.distributions(name="minerl")), None)


def game_is_built() -> bool:
    """Whether minerl was installed with Minecraft. Without it, a launch would try to download and build one."""
    package = importlib.util.find_spec("minerl")
    return bool(
        package and package.origin and any(Path(package.origin).parent.glob("Malmo/Minecraft/build/libs/*.jar"))
    )


class MineRLWorld:
    """Starts Minecraft, or attaches to the game on this worker's port. After a failure the next reset does so anew."""

    ids: Collection[str] = GOALS

    def __init__(self, settings: WorldSettings, worker: int, holding: Mapping[str, int] = {}) -> None:
        if settings.id not in self.ids:
            raise unknown("world.id", settings.id, self.ids)
        if (version := installed_version()) not in (None, VERSION):
            raise ForgerError(f"world=minerl needs minerl {VERSION}, and {version} is another game. {INSTALL}")
        try:
            from minerl.env.malmo import InstanceManager
        except ImportError as error:
            raise ForgerError(f"world=minerl needs minerl {VERSION} ({error}). {INSTALL}") from error
        logging.getLogger("minerl").setLevel(logging.CRITICAL)  # its failures are reported here, once
        self._settings, self._manager, self._holding = settings, InstanceManager, holding
        self._port = settings.ports[worker] if settings.ports else None
        if self._port is None and not game_is_built():
            raise ForgerError(
                f"This minerl was installed without the game. {INSTALL}. "
                "Or attach to one that runs on this machine, with world.ports=[PORT]."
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
        return self._read(observation, float(reward), TIME_LIMIT if timed_out else _GAME_OVER if done else None)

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
        attached = {} if self._port is None else {"instances": [self._manager.add_existing_instance(self._port)]}
        return gym.make(self._settings.id, env_spec=self._spec(gym.spec(self._settings.id)), **attached)

    def _spec(self, registered: Any) -> Any:
        """The stock mission quits on its goal before that is paid, and only the pay shows a diamond. So we end it."""
        from minerl.herobraine.hero.handlers import SimpleInventoryAgentStart

        spec = copy.copy(registered._kwargs["env_spec"])
        spec.create_agent_handlers = list
        if stacks := [{"type": item, "quantity": count} for item, count in self._holding.items()]:
            spec.create_agent_start = lambda: [SimpleInventoryAgentStart(stacks)]
        spec.reset()
        return spec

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
        self._inventory, (goal, count) = inventory, GOALS[str(self._settings.id)]
        ending = _GAME_OVER if inventory[goal] >= count else ending
        return Step(np.ascontiguousarray(observation["pov"]), inventory, reward, ending)
