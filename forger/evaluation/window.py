"""A window that shows a world with a panel beside it, and reads the keyboard."""

import os
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
from PIL import Image

from forger.errors import ForgerError, missing_extra
from forger.io.console import printable

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
with missing_extra("window"):
    import pygame

SIDE = 512
_PANEL, _MARGIN, _LINE = 340, 12, 22
_INK, _BAR, _CHOSEN = (230, 230, 230), (60, 90, 140), (200, 130, 40)


class WindowClosedError(Exception):
    """The person closed the window, or pressed Escape."""


class Window:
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
        self._font, self._clock = pygame.font.Font(None, _LINE), pygame.time.Clock()

    def show(
        self, picture: Image.Image, lines: Sequence[str], values: Mapping[str, float] | None = None, chosen: str = ""
    ) -> None:
        """`values` are drawn as bars below `lines`. Where there are too many, the largest are."""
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
                self._write(f" {values[name]:6.2f}  {name}", row)
        pygame.display.flip()

    def pause(self, frames_a_second: float) -> None:
        self._clock.tick(frames_a_second)
        for event in pygame.event.get():
            _key_of(event)

    def next_key(self) -> str:
        """Wait for a key, and return its name."""
        while not (key := _key_of(pygame.event.wait(100))):  # wakes up now and then, for Ctrl-C
            pass
        return key

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        """Closing the window is an ordinary way out of the block."""
        pygame.quit()
        return isinstance(error, WindowClosedError)

    def _write(self, text: str, row: int) -> None:
        self._screen.blit(self._font.render(printable(text), True, _INK), (SIDE + _MARGIN, _MARGIN + row * _LINE))


def _key_of(event: pygame.event.Event) -> str:
    key = pygame.key.name(event.key) if event.type == pygame.KEYDOWN else ""
    if event.type == pygame.QUIT or key == "escape":
        raise WindowClosedError
    return key
