"""The games that ale-py has."""

from functools import cache

from forger.errors import ForgerError, missing_extra, unknown


@cache
def games() -> dict[str, str]:
    """Each one's environment, by the letters of its name in lower case."""
    with missing_extra("atari"):
        import ale_py
        import gymnasium
    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)  # or each emulator prints a banner
    return {_letters(name): name for name in gymnasium.registry if name.startswith("ALE/")}


def environment_of(game: str | None) -> str:
    """ALE/<Game>-v5, from that or from the game's bare name."""
    if not game:
        raise ForgerError("world=atari needs a game. Give it as world.id=ALE/GAME-v5, or give its recordings.")
    if _letters(game) not in games():
        raise unknown("game", _letters(game), games(), "world.id")
    return games()[_letters(game)]


def game_named_in(name: str) -> str | None:
    """The environment whose game a file's name starts with. Some games' names start with another's."""
    return games().get(max((game for game in games() if _letters(name).startswith(game)), key=len, default=""))


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower().removeprefix("ale/").removesuffix("-v5")))
