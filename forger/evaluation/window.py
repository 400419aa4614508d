"""A window that shows a world with a panel beside it, and reads the keyboard and the mouse."""

import math
import os
import textwrap
import time
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
from PIL import Image

from forger.errors import ForgerError, missing_extra
from forger.io.console import printable
from forger.worlds.keys import MOUSE

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
with missing_extra("window"):
    import pygame

SIDE = 512
_PANEL, _MARGIN, _LINE, _LETTERS = 340, 12, 22, 40
_INK, _BAR, _CHOSEN = (230, 230, 230), (60, 90, 140), (200, 130, 40)
_BUTTONS = {pygame.BUTTON_LEFT: "left click", pygame.BUTTON_RIGHT: "right click"}
_NEVER_REPEATED = ("return", "delete", "end")
_NOTCH, _MOST_NOTCHES = 25, 18  # the pixels of mouse motion that count as a key, and how many may wait their turn


class WindowClosedError(Exception):
    """The person closed the window, or pressed Escape."""


class Window:
    """`held` has the keys that are down, the latest last."""

    def __init__(self, title: str) -> None:
        try:
            pygame.display.init()
            # With no display, SDL falls back on a driver that shows nothing.
            if pygame.display.get_driver() in ("offscreen", "dummy") and "SDL_VIDEODRIVER" not in os.environ:
                raise pygame.error("there is no display")
            self._screen = pygame.display.set_mode((SIDE + _PANEL, SIDE))
        except pygame.error as error:
            pygame.quit()
            raise ForgerError(f"Can't open a window: {error}. Run this on a desktop, or over ssh -X.") from error
        pygame.display.set_caption(title)
        pygame.font.init()
        pygame.key.set_repeat(250, 160)
        self.held: list[str] = []
        self._font, self._clock = pygame.font.Font(None, _LINE), pygame.time.Clock()
        self._motion, self._has_mouse = np.zeros(2), False

    def show(
        self, picture: Image.Image, lines: Sequence[str], values: Mapping[str, float] | None = None, chosen: str = ""
    ) -> None:
        """`values` are drawn as bars below `lines`. Where there are too many, the largest are."""
        lines = [part for line in lines for part in textwrap.wrap(printable(line), _LETTERS) or [""]]
        if (height := len(lines) * _LINE + 2 * _MARGIN) > self._screen.height:
            self._screen = pygame.display.set_mode((SIDE + _PANEL, height))
        self._screen.fill((20, 22, 28))
        self._screen.blit(pygame.image.frombytes(picture.tobytes(), picture.size, "RGB"), (0, 0))
        for row, line in enumerate(lines):
            self._write(line, row)
        if values:
            low, high = min(values.values()), max(values.values())
            shown = set(sorted(values, key=values.__getitem__)[::-1][: SIDE // _LINE - len(lines) - 2])
            for row, name in enumerate((name for name in values if name in shown), len(lines) + 1):
                width = np.interp(values[name], (low, high), (2, _PANEL - 2 * _MARGIN))
                bar = SIDE + _MARGIN, _MARGIN + row * _LINE - 2, float(width), _LINE - 2
                pygame.draw.rect(self._screen, _CHOSEN if name == chosen else _BAR, bar)
                self._write(printable(f" {values[name]:6.2f}  {name}"), row)
        pygame.display.flip()

    def capture_mouse(self, wanted: bool) -> None:
        if wanted != self._has_mouse:
            pygame.mouse.set_relative_mode(wanted)
            self._motion[:], self._has_mouse = 0, wanted

    def keys_of_next_frame(self, frames_a_second: float) -> list[str]:
        """Those that went down until it was due, however briefly, and a notch of the mouse's motion."""
        self._clock.tick(frames_a_second)
        return [key for event in pygame.event.get() if (key := self._read(event))] + self._notch()

    def next_key(self, seconds: float = math.inf) -> list[str]:
        """One, unless that time passes first."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:  # it wakes up now and then, for Ctrl-C
            if notch := self._notch():
                return notch
            if key := self._read(pygame.event.wait(math.ceil(min(100, 1000 * left)))):
                return [key]
        return []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        """Closing the window is an ordinary way out of the block."""
        pygame.quit()
        return isinstance(error, WindowClosedError)

    def _read(self, event: pygame.event.Event) -> str:
        """The key that goes down in it, if one does. Most repeat while they are held."""
        if event.type == pygame.MOUSEMOTION and self._has_mouse:
            self._motion = np.clip(self._motion + event.rel, -_MOST_NOTCHES * _NOTCH, _MOST_NOTCHES * _NOTCH)
        is_key = event.type in (pygame.KEYDOWN, pygame.KEYUP)
        key = pygame.key.name(event.key) if is_key else _BUTTONS.get(getattr(event, "button", 0), "")
        if event.type == pygame.QUIT or (key == "escape" and event.type == pygame.KEYDOWN):
            raise WindowClosedError
        was_held, goes_down = key in self.held, event.type in (pygame.KEYDOWN, pygame.MOUSEBUTTONDOWN)
        self.held = [other for other in self.held if other != key] + [key] * bool(key and goes_down)
        return key if goes_down and not (was_held and key in _NEVER_REPEATED) else ""

    def _notch(self) -> list[str]:
        axis = int(np.abs(self._motion).argmax())
        if abs(motion := self._motion[axis]) <= _NOTCH / 2:
            return []
        self._motion[axis] -= math.copysign(_NOTCH, motion)
        return [MOUSE[2 * axis + int(motion > 0)]]

    def _write(self, text: str, row: int) -> None:
        self._screen.blit(self._font.render(text, True, _INK), (SIDE + _MARGIN, _MARGIN + row * _LINE))


def is_key(name: str) -> bool:
    """Whether pygame gives a key that name. A window must be open."""
    try:
        return pygame.key.name(pygame.key.key_code(name)) == name
    except ValueError:
        return False
