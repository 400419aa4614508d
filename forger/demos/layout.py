"""What a world of the user's own shows and takes, and how any observation of it becomes one uint8 frame."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from forger.demos.controls import MAX_NUMBERS, Controls
from forger.demos.values import as_float32, as_numbers, as_whole
from forger.errors import ForgerError

MAX_FRAME_BYTES, MAX_ACTIONS, TEXT_BYTES = 2**20, 1000, 1024


class Part(NamedTuple):
    """An array of an observation, at `keys`: a uint8 `image`, a `vector`, one of `choices` from 0, or UTF-8 `text`.

    For a network, an image with `choices` is a grid of that many codes, `floats` are a picture that bytes would
    round, and `counts` are an inventory's.
    """

    keys: tuple[str, ...]
    kind: str
    shape: tuple[int, ...]
    choices: int = 0

    @property
    def name(self) -> str:
        return ".".join(self.keys) or "observation"

    @property
    def dtype(self) -> np.dtype:
        return np.dtype("u1" if self.kind in ("image", "text") else "<f4")

    @property
    def is_grid(self) -> bool:
        return self.kind in ("image", "floats")

    @property
    def size(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def checked(self, value: Any, rows: tuple[int, ...]) -> np.ndarray:
        """`value` as it is stored."""
        what, shape = str(self), rows + self.shape
        if self.kind == "text":
            texts = np.asarray(value)
            if texts.dtype.kind != "U" or texts.shape != rows:
                raise ForgerError(f"{what} must be one text for each observation, not {value!r:.80}.")
            if (encoded := np.char.encode(texts, errors="replace")).itemsize > TEXT_BYTES:
                raise ForgerError(f"{what} must take at most {TEXT_BYTES:,} bytes. Shorten it.")
            return encoded.astype(f"S{TEXT_BYTES}").reshape(-1).view(np.uint8)
        if self.kind != "image":
            return as_float32(as_whole(value, what, shape, 0, self.choices - 1) if self.choices else value, what, shape)
        array = as_numbers(value, what, shape)
        if array.dtype.kind not in "iu":  # whole floats too: they may be a dark picture on a scale from 0 to 1
            raise ForgerError(f"{what} must be uint8, as it was declared or first seen, not {array.dtype}.")
        return np.ascontiguousarray(array if array.dtype == np.uint8 else as_whole(array, what, shape, 0, 255), "u1")

    def __str__(self) -> str:
        return f"{self.name} ({self.kind} of {self.choices or 'x'.join(map(str, self.shape)) or 1})"


@dataclass(frozen=True)
class Layout:
    """A lone colour image is its own frame. Anything else is laid end to end, as one row of bytes.

    With real `controls`, the `actions` name the rows of an agent's table, and a store has none.
    """

    parts: tuple[Part, ...]
    actions: tuple[str, ...]
    cell_size: int = 0  # of its pictures, where a network is told it
    controls: Controls | None = None

    def __post_init__(self) -> None:
        size = sum(part.size for part in self.parts)
        if not 0 < size <= MAX_FRAME_BYTES:
            raise ForgerError(
                f"An observation takes {size:,} bytes, and must take 1 to {MAX_FRAME_BYTES:,}. "
                "Shrink it, or pick some of its keys with world.observe=."
            )
        if self.controls and not 0 < (numbers := len(self.controls.is_whole)) <= MAX_NUMBERS:
            raise ForgerError(f"An action has {numbers:,} numbers, and must have 1 to {MAX_NUMBERS:,}.")
        if not (self.controls or 2 <= len(self.actions) <= MAX_ACTIONS):
            raise ForgerError(f"The world has {len(self.actions)} actions, and must have 2 to {MAX_ACTIONS}.")

    @property
    def frame_shape(self) -> tuple[int, ...]:
        first, *others = self.parts
        if not others and first.kind == "image" and len(first.shape) == 3:
            return first.shape
        return 1, sum(part.size for part in self.parts), 1

    @property
    def is_fine_control(self) -> bool:
        """Whether continuous controls are set from numbers alone."""
        return bool(self.controls and not self.controls.is_whole.all()) and all(p.kind != "image" for p in self.parts)

    @property
    def as_stored(self) -> Self:
        return replace(self, actions=()) if self.controls else self

    def spans(self) -> Iterator[tuple[Part, slice]]:
        """Each part, with its bytes in a flattened frame."""
        start = 0
        for part in self.parts:
            yield part, slice(start, start := start + part.size)

    def pack(self, observation: Any, rows: tuple[int, ...] = ()) -> np.ndarray:
        """One frame, or an array of them if each part of `observation` has the leading axes `rows`."""
        pieces = []
        for part in self.parts:
            try:
                value = observation
                for key in part.keys:
                    value = value[key] if isinstance(value, Mapping) else value[int(key)]
            except (IndexError, KeyError, TypeError, ValueError) as error:
                raise ForgerError(f"An observation lacks its part {part}.") from error
            pieces.append(part.checked(value, rows).reshape(*rows, math.prod(part.shape)).view(np.uint8))
        return np.concatenate(pieces, axis=-1).reshape(*rows, *self.frame_shape)

    def unpack(self, frames: np.ndarray) -> dict[str, np.ndarray]:
        """Each part by its name, with the leading axes of `frames`."""
        rows = frames.shape[:-3]
        flat = frames.reshape(*rows, math.prod(self.frame_shape))
        return {
            part.name: flat[..., span].copy().view(part.dtype).reshape((*rows, *part.shape))
            for part, span in self.spans()
        }

    def observation_of(self, frames: np.ndarray) -> Any:
        """As users' code is given it: an array or a text, or a dict of them by dotted key."""
        parts: dict[str, Any] = self.unpack(frames)
        for name in (part.name for part in self.parts if part.kind == "text"):
            parts[name] = np.char.decode(parts[name].view(f"S{TEXT_BYTES}")[..., 0], errors="replace").tolist()
        return parts if self.parts[0].keys else parts["observation"]

    def texts_of(self, frame: np.ndarray) -> list[str]:
        texts = (frame.reshape(-1)[span] for part, span in self.spans() if part.kind == "text")
        return [text.tobytes().rstrip(b"\0").decode(errors="replace") for text in texts]

    def to_json(self) -> str:
        controls = {"controls": asdict(self.controls)} if self.controls else {}
        return json.dumps({"parts": self.parts, "actions": self.actions, **controls})

    @classmethod
    def like(cls, observation: Any, actions: Sequence[str], controls: Controls | None = None) -> Self:
        """That of an array, or of a dict of them."""
        return cls(tuple(sorted(_parts_of(observation, ()))), tuple(map(str, actions)), controls=controls)

    @classmethod
    def from_json(cls, text: str) -> Self:
        data = json.loads(text)
        parts = (Part(tuple(keys), kind, tuple(shape), choices) for keys, kind, shape, choices in data["parts"])
        controls = Controls.from_data(data["controls"]) if "controls" in data else None
        return cls(tuple(parts), tuple(data["actions"]), controls=controls)

    def __str__(self) -> str:
        return f"{', '.join(map(str, self.parts))} and {self.controls or f'{len(self.actions)} actions'}"


def array_part(keys: Sequence[str], shape: Sequence[int], dtype: Any) -> Part:
    if np.dtype(dtype).kind == "U":
        return Part(tuple(keys), "text", (TEXT_BYTES,))
    is_image = np.dtype(dtype) == np.uint8 and len(shape) in (2, 3)
    return Part(tuple(keys), "image" if is_image else "vector", tuple(map(int, shape)))


def _parts_of(observation: Any, keys: tuple[str, ...]) -> Iterator[Part]:
    if isinstance(observation, Mapping):
        for key, inner in observation.items():
            yield from _parts_of(inner, (*keys, str(key)))
    else:
        array = np.asarray(observation)
        yield array_part(keys, array.shape, array.dtype)
