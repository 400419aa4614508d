"""The keys of a user's world: those that it names, or else numbered ones."""

from typing import Any

from forger.worlds.keys import KeyMap
from forger.worlds.protocol import WorldKind

_USUAL_SPEED = 15
_ARROWS_OF_SDL_1 = {273: "up", 274: "down", 275: "right", 276: "left"}  # Gymnasium's MountainCar still has these


def keys_of(kind: WorldKind, world: Any) -> KeyMap:
    """As `gymnasium.utils.play` takes them. It plays in real time if it has an action for no key."""
    env = world.started().env
    speed = getattr(env, "metadata", {}).get("render_fps") or _USUAL_SPEED
    try:
        named = getattr(env, "get_wrapper_attr", env.__getattribute__)("get_keys_to_action")
    except AttributeError:
        return KeyMap.numbered(kind.layout, speed)
    moves = {
        tuple(map(_name_of, [keys] if isinstance(keys, int) else keys)): kind.move_of(action)
        for keys, action in world.call(named).items()
    }
    if controls := kind.layout.controls:
        moves.setdefault((), tuple(controls.at_rest.tolist()))
    return KeyMap(moves, speed * (() in moves))


def _name_of(key: int | str) -> str:
    import pygame

    code = ord(key.lower()) if isinstance(key, str) and len(key) == 1 else key
    return code if isinstance(code, str) else _ARROWS_OF_SDL_1.get(code) or pygame.key.name(code)
