"""Recording at the keyboard. The play is scripted: xdotool sends real events to a display of the test's own."""

import contextlib
import os
import re
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path

import numpy as np
import pygame
import pytest

import forger
from forger.config.sections import WorldSettings
from forger.demos.controls import Controls
from forger.evaluation.window import Window
from forger.worlds import world_kind
from forger.worlds.keys import KeyMap
from forger.worlds.luanti.display import private_display
from forger.worlds.luanti.programs import find_programs

CAR, PONG = {"name": "gymnasium", "id": "MountainCarContinuous-v0"}, {"name": "atari", "id": "ALE/Pong-v5"}
# Two keys, each with the action that the store should have for it.
WORLDS = {
    "crafter": ("crafter", {"a": 1, "d": 2}),
    "atari": (PONG, {"Left": 3, "Right": 2}),
    "gymnasium": (CAR, {"1": -1, "2": 1}),
}
TINY = {"updates": 2, "network": {"hidden": 4, "memory": False}, "learner.batch_size": 4, "trust": True}


@pytest.fixture(scope="module")
def display(tmp_path_factory):
    if not (shutil.which("Xvfb") and shutil.which("xdotool")) and not os.environ.get("CI"):
        pytest.skip("Xvfb and xdotool are not installed")
    with private_display("Xvfb", tmp_path_factory.mktemp("display"), 900, 800, network="online") as display:
        yield display


class Hands:
    """`panel` has the window's text, as it was last drawn."""

    panel = ""

    def do(self, *words):
        subprocess.run(["xdotool", *map(str, words)], check=True, timeout=30)

    def see(self, text):
        deadline = time.monotonic() + 120
        while text not in self.panel:
            assert time.monotonic() < deadline, f"no {text!r} in {self.panel!r}"
            time.sleep(0.005)

    @property
    def step(self):
        return int(re.search(r"Step (\d+)", self.panel)[1])

    def wait(self, steps):
        last, deadline = self.step + steps, time.monotonic() + 60
        while self.step < last:
            assert time.monotonic() < deadline, self.panel
            time.sleep(0.005)

    def hold(self, key, steps=3):
        self.do("keydown", key)
        self.see("you play")
        self.wait(steps)
        self.do("keyup", key)


@pytest.fixture
def record(display, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name, value in (display.environment | {"SDL_VIDEODRIVER": "x11"}).items():
        monkeypatch.setenv(name, value)
    hands, show = Hands(), Window.show

    def spy(window, picture, lines):
        show(window, picture, lines)
        hands.window, hands.panel = pygame.display.get_wm_info()["window"], "\n".join(lines)

    def act(script):
        try:
            hands.see("Episode 1")
            hands.do("windowfocus", "--sync", hands.window, "mousemove", 400, 400)  # there is no window manager
            script(hands)
        except BaseException:
            hands.do("key", "Escape")
            raise

    def record(script, **keys):
        hands.panel = ""
        with ThreadPoolExecutor(1) as thread:
            acting = thread.submit(act, script)
            try:
                store = forger.record(**{"player": "human", "episodes": 1} | keys)
            except BaseException:
                hands.see = hands.wait = None  # which stops the script
                raise
            acting.result()
        with forger.read_demos(store) as demos:
            return [demo.between(0, len(demo)) for demo in demos]

    monkeypatch.setattr(Window, "show", spy)
    return record


@pytest.mark.parametrize("name", WORLDS)
def test_a_person_records_discards_takes_over_and_hands_back(name, record):
    world, actions = WORLDS[name]
    (first, unwanted), (second, wanted) = actions.items()

    def play(hands):
        hands.hold(first)
        hands.do("key", "Delete")
        hands.see("Step 0")
        hands.hold(second)
        hands.wait(0 if name == "crafter" else 3)  # which waits for a key
        hands.do("key", "End")

    (demo,) = record(play, world=world)
    assert (demo.source, demo.taught, np.sum(demo.actions == wanted) >= 3) == ("human", None, True)
    assert unwanted not in demo.actions

    def correct(hands):
        hands.see("paused")
        hands.do("key", "Return")
        hands.see("the agent plays")
        hands.wait(2)
        hands.hold(first)
        hands.see("the agent plays")
        hands.wait(2)
        hands.do("key", "End")

    weights = "crafter-pretrained" if name == "crafter" else forger.pretrain(demos="demos.h5", flat=True, **TINY)
    _, corrected = record(correct, weights=weights, trust=True, speed=8)
    assert [is_taught for is_taught, _ in groupby(corrected.taught)] == [False, True, False]
    assert (corrected.actions[corrected.taught] == unwanted).all() and corrected.seed != demo.seed


def test_a_turn_is_taken_back_and_closing_keeps_the_episode_so_far(record):
    def play(hands):
        hands.do("key", "a", "w", "s", "BackSpace", "BackSpace", "d", "z", "space", "Escape")

    (demo,) = record(play, episodes=3)
    kind = world_kind("crafter")
    assert [kind.actions[action] for action in demo.actions] == ["move_left", "move_right", "do"]
    with contextlib.closing(kind.start(WorldSettings(), 0)) as world:
        steps = [world.reset(demo.seed), *map(world.step, demo.actions.tolist())]
    assert np.array_equal(steps[-1].observation, demo.images[-1])


def test_a_pause_stops_the_clock_and_a_rewound_atari_game_can_be_played_back(record):
    def play(hands):
        hands.hold("Left", 140)
        hands.do("key", "Return")
        hands.see("paused")
        step = hands.step
        time.sleep(0.2)
        assert hands.step == step
        hands.do("key", "BackSpace")
        hands.see(f"Step {(step // 40 - 3) * 40}: paused")
        hands.hold("Right", 20)
        hands.do("key", "End")

    (demo,) = record(play, world=PONG, speed=40)
    settings = WorldSettings(**PONG)
    with contextlib.closing(world_kind(settings).start(settings, 0)) as world:
        screens = [step.observation for step in world.replay(demo.tape)]
    assert 20 < len(demo) < 140 and len(screens) == len(demo) + 1
    assert np.mean(np.array(screens) != demo.images) < 0.002


def test_a_world_that_crashes_keeps_what_was_played(record, capsys):
    world = {"name": "custom", "id": "own_worlds:Brittle"}
    demos = record(
        lambda hands: hands.do("key", "j", "k", "j", "k", "Escape"), world=world, episodes=2, keys={"j": "on", "k": 0}
    )
    assert [demo.actions.tolist() for demo in demos] == [[2, 0], [0]]
    assert "kept as far as it came" in capsys.readouterr().out


@pytest.mark.skipif(bool(find_programs().missing) and not os.environ.get("CI"), reason="run 'make install-luanti'")
def test_in_luanti_the_mouse_looks_and_digs(record):
    def play(hands):
        hands.hold("w")
        hands.do("mousemove_relative", 100, 0)
        hands.wait(8)
        hands.do("mousemove_relative", 0, 50)
        hands.wait(6)
        hands.do("mousedown", 1)
        hands.wait(4)
        hands.do("mouseup", 1, "key", "End")

    (demo,) = record(play, world="luanti")
    names = np.array(world_kind("luanti").actions)[demo.actions[~demo.ignored]]
    runs = {name: len(list(run)) for name, run in groupby(names)}
    assert (list(runs), runs["turn_right"], runs["look_down"]) == (
        ["forward", "turn_right", "look_down", "attack"],
        4,
        2,
    )
    assert len({image.tobytes() for image in demo.images}) > 6


def test_the_longest_chord_wins_and_real_controls_add_up():
    keys = KeyMap({(): 0, ("w",): 1, ("d",): 2, ("w", "d"): 3, ("s",): 4})
    assert [keys.move(held, None) for held in ("", "x", "wd", "ds", "sd", "wds")] == [None, None, 3, 4, 2, 3]
    controls = Controls.array("box", "", (2,), "f4", [-1, 0], [1, 2])
    kind = world_kind(WorldSettings("gymnasium", id="MountainCar-v0"))
    keys = KeyMap.numbered(type(kind.layout)(kind.layout.parts, (), controls=controls), 30)
    assert keys.legend(controls.name_of) == ["1: (-1,0)", "2: (1,0)", "3: (0,2)"]
    assert [keys.move(held, controls) for held in ("13", "12")] == [(-1, 2), (0, 0)]


def test_a_gymnasium_world_has_its_own_keys_or_else_numbers_that_it_waits_for():
    def keys_of(environment):
        kind = world_kind(settings := WorldSettings("gymnasium", id=environment))
        with contextlib.closing(kind.start(settings, 0)) as world:
            return kind.keys(world)

    assert keys_of("MountainCar-v0") == KeyMap({(): 1, ("left",): 0, ("right",): 2, ("right", "left"): 1}, 30)
    assert keys_of("FrozenLake-v1") == KeyMap({(str(action),): action for action in range(4)}, 0)


@pytest.mark.parametrize(("keys", "words"), [({"end": 0}, "is taken"), ({"lefty": 0}, "left"), ({"a": 99}, "0 to 16")])
def test_a_bad_key_map_is_refused(keys, words, no_screen, tmp_path):
    with pytest.raises(forger.ForgerError, match=words):
        forger.record(player="human", keys=keys, demos=tmp_path / "demos.h5")
    assert not list(tmp_path.iterdir())


def test_a_display_lets_in_only_the_holder_of_its_cookie_and_makes_no_socket_file(display, tmp_path):
    def connects(**changes):
        command = ["xdotool", "getmouselocation"]
        return not subprocess.run(
            command, env=os.environ | display.environment | changes, capture_output=True
        ).returncode

    assert connects() and not connects(XAUTHORITY=str(tmp_path / "none"))
    assert not Path(f"/tmp/.X11-unix/X{display.environment['DISPLAY'][1:]}").exists()
