"""The stock ALE/<Game>-v5 behind the World protocol. It can also play a recording back, frame by frame."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from forger.config.sections import WorldSettings
from forger.step import Step
from forger.worlds.atari.games import environment_of
from forger.worlds.keys import KeyMap
from forger.worlds.own.gymnasium import GymnasiumWorld
from forger.worlds.protocol import Taping, WorldKind

FRAMES_A_STEP, RAM_BYTES = 4, 128
_FRAMES_A_SECOND, _JOYSTICK = 60, ("up", "down", "left", "right", "fire")
_STICKY = "repeat_action_probability"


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
        self._stock, self.game = self.game, _Console(self.game)
        self._stock.load_game = self.game.reseed
        self.layout = replace(self.layout, actions=tuple(name.lower() for name in self._stock.get_action_meanings()))

    @staticmethod
    def refined(kind: WorldKind) -> WorldKind:
        """Its observation is the screen, so it needs no drawing."""
        taping = Taping(lambda world: world.inner._stock.ale.getRAM(), _tape_of)
        return replace(kind, keys=lambda _: _joystick(kind.actions), taping=taping, start_drawn=None)

    @property
    def lives(self) -> int:
        return self._stock.ale.lives()

    def replay(self, tape: Mapping[str, np.ndarray]) -> Iterator[Step]:
        """The reset and each step of a recording. Between two of them, `save` gives a state to play on from."""
        actions, corrected, ram = Tape(**tape)
        ale, corrections = self._stock.ale, dict(zip(corrected.tolist(), ram, strict=True))
        buttons, self._stock.load_game = ale.getMinimalActionSet(), self.game.load_without_sticking
        first = self.reset(0)
        self._stock.load_game = self.game.reseed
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

    def __init__(self, stock: Any) -> None:
        self._ale, self.load_game = stock.ale, stock.load_game
        self._state = type(self._ale.cloneState())
        self._loaded: bytes | None = None

    def save(self) -> bytes:
        return self._ale.cloneState().serialize()

    def restore(self, saved: bytes) -> None:
        self._ale.restoreState(self._state(saved))

    def load_without_sticking(self) -> None:
        sticky, self._loaded = self._ale.getFloat(_STICKY), None
        self._ale.setFloat(_STICKY, 0.0)
        self.load_game()
        self._ale.setFloat(_STICKY, sticky)

    def reseed(self) -> None:
        """What loading the game for a seed does, in a hundredth of its time: the same state, with another generator.

        A state has six numbers, a text with its length before it, and two more. That text ends with the generator's.
        """
        words = np.random.RandomState(self._ale.getInt("random_seed") % 2**32).get_state()[1]  # type: ignore[index]
        generator = _with_length(" ".join(map(str, [*words.tolist(), len(words)])).encode())
        if self._loaded:
            self.restore(self._loaded[:24] + _with_length(self._loaded[28:-8] + generator) + self._loaded[-8:])
        else:
            self.load_game()
            state = self._ale.cloneState(include_rng=True).serialize()
            self._loaded = state.replace(generator, b"") if state[:-8].endswith(generator) else None


def _joystick(actions: Sequence[str]) -> KeyMap:
    """An action's name has its directions and its button."""
    moves = {
        tuple(key for key, word in zip(keys, _JOYSTICK, strict=True) if word in name): action
        for keys in (("up", "down", "left", "right", "space"), ("w", "s", "a", "d", "space"))
        for action, name in enumerate(actions)
    }
    return KeyMap(moves | {("n",): moves.get((), 0)}, _FRAMES_A_SECOND / FRAMES_A_STEP)


def _tape_of(actions: np.ndarray, rams: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    """Which actions stuck isn't known, so RAM is put right after every step."""
    frames = FRAMES_A_STEP * np.arange(1, len(actions) + 1)
    return Tape(actions.repeat(FRAMES_A_STEP), frames, np.array(rams[1:]))._asdict()


def _with_length(text: bytes) -> bytes:
    return len(text).to_bytes(4, "little") + text
