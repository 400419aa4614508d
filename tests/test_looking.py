"""The commands that show things: inspect, watch, recording by hand, and a sweep's table."""

import csv
from pathlib import Path

import numpy as np
import pygame
import pytest
from PIL import Image

import forger
from forger.cli import main
from forger.errors import ForgerError
from forger.evaluation.window import Window
from forger.worlds import world_kind

ACTIONS = world_kind("crafter").actions


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def press_on_opening(monkeypatch, *keys):
    opening = Window.__init__

    def open_and_press(window, title):
        opening(window, title)
        for key in keys:
            pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=pygame.key.key_code(key)))

    monkeypatch.setattr(Window, "__init__", open_and_press)


def test_a_persons_keys_are_recorded_and_escape_keeps_the_episode_so_far(no_screen, monkeypatch):
    press_on_opening(monkeypatch, "a", "z", "up", "space", "t", "1", "escape")
    for _ in range(2):
        forger.record(player="human", world={"max_steps": 3})
    demos = forger.read_demos("demos.h5")
    assert [[ACTIONS[action] for action in demo.actions] for demo in demos] == [
        ["move_left", "move_up", "do"],
        ["place_table", "make_wood_pickaxe"],
    ] * 2
    assert {demo.source for demo in demos} == {"human"} and len({demo.seed for demo in demos}) == 4


def test_with_no_display_the_window_says_so(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(pygame.display, "get_driver", lambda: "offscreen")
    with pytest.raises(ForgerError, match="Can't open a window"):
        forger.watch(weights="crafter-pretrained")


def test_watch_shows_each_frame_with_the_subtask_and_the_chosen_action(no_screen, monkeypatch, capsys):
    shown, show = [], Window.show
    monkeypatch.setattr(Window, "show", lambda window, *what: (shown.append(what), show(window, *what)))
    forger.watch(
        weights="crafter-pretrained", episodes=1, speed=1000, world={"max_steps": 5}, control={"temperature": 0}
    )
    _, lines, values, chosen = shown[0]
    assert (len(shown), lines[1], tuple(values)) == (5, "Subtask: wood:9", ACTIONS)
    assert chosen == max(values, key=values.get)
    assert "time limit after 5 steps" in capsys.readouterr().out


def test_inspect_summarises_a_run_and_draws_its_frames(tiny_run, capsys):
    forger.inspect(source=tiny_run)
    said, demos = capsys.readouterr().out, forger.read_demos(tiny_run / "demos.h5")
    share = np.mean(np.concatenate([demo.actions for demo in demos]) == ACTIONS.index("do"))
    rows = [line.split() for line in said.splitlines()]
    assert f"5 episodes of crafter, {sum(map(len, demos))} steps" in said
    assert ["do", f"{share:.1%}"] in rows and ["1", "wood:9"] in rows
    assert "for 60 updates" in said and "Mean reward" in said
    corner = np.array(Image.open("contact-sheet.png"))[:128:2, :128:2]
    assert np.array_equal(corner, demos[0].images[0])


@pytest.mark.parametrize(
    ("source", "status", "words"),
    [
        ("forger++", 0, "iron_ore:3"),
        ("crafter-pretrained", 0, "(trunk)"),
        (".", 2, "holds no"),
        ("x", 2, "no chain file"),
    ],
)
def test_inspect_tells_what_it_is_given(source, status, words, capsys):
    assert main(["inspect", f"source={source}"]) == status
    assert words in "".join(capsys.readouterr())


def test_a_sweep_gives_each_job_a_folder_and_compares_them(tiny_run):
    demos = f"demos={tiny_run / 'demos.h5'}"
    assert main(["extract", "--multirun", demos, "goal=wood_pickaxe,stone"]) == 0
    with Path("runs/multirun/comparison.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [(row["job"], row["goal"], row["chain"].split()[-1]) for row in rows] == [
        ("0", "wood_pickaxe", "wood_pickaxe:1"),
        ("1", "stone", "stone:6"),
    ]
    assert Path("runs/multirun/0/chain.json").read_text() != Path("runs/multirun/1/chain.json").read_text()
