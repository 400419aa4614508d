"""The stock ALE/<Game>-v5 behind the World protocol. It can also play a recording back, frame by frame."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from forger.config.sections import WorldSettings
from forger.step import Step
from forger.worlds.atari.games import environment_of
from forger.worlds.own.gymnasium import GymnasiumWorld

FRAMES_A_STEP, RAM_BYTES = 4, 128


class Tape(NamedTuple):
    """A game from a reset on. It holds no state of the emulator's own, so any release of ale-py can play it.

    Actions alone drift from a recording that another release made, so the console's RAM is put right now and then.
    """

    actions: np.ndarray  # [frames]
    corrected: np.ndarray  # [N], the numbers of frames after which
    ram: np.ndarray  # [N, 128] is written


class AtariWorld(GymnasiumWorld):
    def __init__(self, settings: WorldSettings) -> None:
        super().__init__(replace(settings, id=environment_of(settings.id)))
        self._stock, self.game = self.game, _Console(self.game.ale)
        self.layout = replace(self.layout, actions=tuple(name.lower() for name in self._stock.get_action_meanings()))

    @property
    def lives(self) -> int:
        return self._stock.ale.lives()

    def replay(self, tape: Mapping[str, np.ndarray]) -> Iterator[Step]:
        """The reset and each step of a recording. Between two of them, `save` gives a state to play on from."""
        actions, corrected, ram = Tape(**tape)
        ale, corrections = self._stock.ale, dict(zip(corrected.tolist(), ram, strict=True))
        sticky, buttons = ale.getFloat("repeat_action_probability"), ale.getMinimalActionSet()
        ale.setFloat("repeat_action_probability", 0.0)  # it takes effect as the reset loads the game
        first = self.reset(0)
        ale.setFloat("repeat_action_probability", sticky)
        yield first
        for start in range(0, len(actions), FRAMES_A_STEP):
            reward = 0.0
            for frame, action in enumerate(actions[start : start + FRAMES_A_STEP].tolist(), start + 1):
                reward += ale.act(buttons[action])
                if frame in corrections:
                    for address in np.flatnonzero(ale.getRAM() != corrections[frame]).tolist():
                        ale.setRAM(address, int(corrections[frame][address]))
            is_over, self._steps = ale.game_over(with_truncation=False), self._steps + 1
            yield self._checked(self._read_step, (ale.getScreenRGB(), reward, is_over, False, {"lives": self.lives}))
            if is_over:
                return


class _Console:
    """A saved state leaves the random generator out, so each restore meets other sticky actions."""

    def __init__(self, ale: Any) -> None:
        self.save, self.restore = ale.cloneState, ale.restoreState
