import json
import os
import pickle
import shutil
import tarfile
from functools import cache

import gymnasium
import numpy as np
import pytest
from atari_data import as_atari_reset, as_human_demo, save, scripted

import forger
from forger.cli import main
from forger.config.sections import WorldSettings
from forger.demos.pickles import read_pickle
from forger.demos.sources import UnusableRecordingError
from forger.errors import ForgerError
from forger.evaluation.window import Window
from forger.worlds.atari.games import game_named_in
from forger.worlds.atari.world import AtariWorld

GAME = "ALE/SpaceInvaders-v5"
ROWS = "SpaceInvadersNoFrameskip_v4/data/host/{}/SpaceInvadersNoFrameskip-v4.pkl"
played = cache(lambda seed=0: scripted(GAME, 300, seed))


def score(frames):
    return sum(reward for _, reward, _ in frames)


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("name", "form"), [("SpaceInvaders.demo", as_atari_reset), (ROWS, as_human_demo)])
def test_a_recording_becomes_the_steps_that_the_stock_game_gives(name, form, tmp_path):
    store = forger.read_demos(forger.import_demos(source=save(tmp_path / name, form(played()))))
    (demo,), env = store, gymnasium.make(GAME, repeat_action_probability=0.0)
    assert (store.world_settings["id"], store.action_names[:3]) == (GAME, ("noop", "fire", "right"))
    assert demo.actions.tolist() == [action for action, _, _ in played()[4::4]]
    assert np.array_equal(demo.images[0], env.reset(seed=0)[0])
    screens, rewards, _, _, infos = zip(*map(env.step, demo.actions), strict=True)
    assert np.array_equal(demo.images[1:], screens) and demo.rewards.tolist() == list(rewards)
    assert demo.lives[1:].tolist() == [info["lives"] for info in infos] and demo.lives[-1] < demo.lives[0]
    assert demo.inventory["reward_5"][-1] == rewards.count(5) > 0


def test_snapshots_put_right_the_frames_whose_actions_a_row_lost(tmp_path):
    rows = as_human_demo(played())
    rows["actions"][20:200:3] = 0
    (demo,) = forger.read_demos(forger.import_demos(source=save(tmp_path / ROWS, rows)))
    assert demo.rewards.sum() == score(played())


def test_any_step_of_a_store_is_restored_in_another_world(tmp_path):
    source = save(tmp_path / "SpaceInvaders.demo", as_atari_reset(played()))
    (demo,) = forger.read_demos(forger.import_demos(source=source))
    settings = WorldSettings("atari", id=GAME, arguments={"repeat_action_probability": 0.0})
    replaying, other = AtariWorld(settings), AtariWorld(settings)
    saved = [replaying.save() for _ in replaying.replay(demo.tape)]
    other.reset(1)
    for step in (250, 70):
        other.restore(saved[step])
        assert np.array_equal([other.step(a).observation for a in demo.actions[step:][:9]], demo.images[step + 1 :][:9])


def test_play_is_that_of_the_stock_environment_even_after_a_replay():
    world, env = AtariWorld(WorldSettings("atari", id="space_invaders")), gymnasium.make(GAME)
    list(world.replay({"actions": np.zeros(4, int), "corrected": np.zeros(0, int), "ram": np.zeros((0, 128))}))
    for seed in (5, 6, 2**31 - 1):  # only the first loads the game
        assert np.array_equal(world.reset(seed).observation, env.reset(seed=seed)[0])
        for action in [2, 3] * 60:  # each change of action may stick
            assert np.array_equal(world.step(action).observation, env.step(action)[0])


def test_a_clone_with_several_games_asks_for_one_and_a_list_adds_up(tmp_path, capsys):
    save(tmp_path / "clone/demos/SpaceInvaders.demo", as_atari_reset(played()))
    save(tmp_path / "clone/demos/Pong.demo", as_atari_reset(scripted("Pong", 30)))
    save(tmp_path / "clone/settings.pkl", {})
    save(tmp_path / "my games" / ROWS.format(1), as_human_demo(played(1)), protocol=5)
    shutil.make_archive("my games", "zip", "my games")
    with pytest.raises(ForgerError, match=r"ALE/Pong-v5, ALE/SpaceInvaders-v5\. Choose with world\.id="):
        forger.import_demos(source="clone")
    with pytest.raises(ForgerError, match="none is of ALE/Breakout-v5"):
        forger.import_demos(source="clone", world={"id": "ALE/Breakout-v5"})
    assert main(["import", "source=[clone, my games.zip]", f"world.id={GAME}"]) == 0
    assert [demo.rewards.sum() for demo in forger.read_demos("demos.h5")] == [score(played()), score(played(1))]
    assert "Warning" not in capsys.readouterr().out


def test_a_store_holds_one_game(tmp_path):
    forger.import_demos(source=save(tmp_path / "SpaceInvaders.demo", as_atari_reset(played())))
    with pytest.raises(ForgerError, match=f"holds {GAME} episodes, not ALE/Pong-v5"):  # they have the same six actions
        forger.import_demos(source=save(tmp_path / "Pong.demo", as_atari_reset(scripted("Pong", 30))))


def test_a_game_is_read_from_the_longest_name_that_fits():
    names = "Pitfall.demo", "Pitfall2.demo", "pitfall (1).demo", "MsPacmanNoFrameskip-v4.pkl", "mine.demo"
    games = "ALE/Pitfall-v5", "ALE/Pitfall2-v5", "ALE/Pitfall-v5", "ALE/MsPacman-v5", None
    assert tuple(map(game_named_in, names)) == games


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"rewards": [1234.0]}, r"scores \d+, and it recorded 1234"),
        ({"actions": [17] * 50}, "actions that ALE/SpaceInvaders-v5 lacks"),
        ({"actions": [0] * 200_000}, "longer than 108,000 frames"),
        ({"checkpoints": [np.zeros(40, np.uint8)]}, "damaged"),
        ({"checkpoints": [10**12]}, "damaged"),
        ({"actions": [[0]] * 50}, "damaged"),
    ],
)
def test_a_bad_recording_is_refused_by_name(change, reason, tmp_path):
    source = save(tmp_path / "SpaceInvaders.demo", as_atari_reset(played()) | change)
    with pytest.raises(ForgerError, match=rf"SpaceInvaders\.demo: .*{reason}"):
        forger.import_demos(source=source)
    assert not (tmp_path / "demos.h5").exists()


class Intruder:
    def __reduce__(self):
        return os.mkdir, ("intruded",)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (pickle.dumps({"actions": Intruder()}), r"names \w+\.mkdir"),
        (pickle.dumps(np.array([None])), "an array of object"),
        (pickle.dumps(np.arange(99))[:-40], "damaged"),
        (b"\x80\x04]r\xff\xff\xff\x7f.", "memo"),
        (b"version 1\noid sha256:0\n", "no pickle"),
    ],
)
def test_a_pickle_is_read_only_for_its_arrays(content, reason, tmp_path):
    (file := tmp_path / "Pong.demo").write_bytes(content)
    with pytest.raises(UnusableRecordingError, match=reason):
        read_pickle(file)
    assert not (tmp_path / "intruded").exists()


@pytest.mark.parametrize("protocol", [3, 4, 5])
def test_arrays_come_back_in_any_order_of_axes_and_bytes(protocol, tmp_path):
    arrays = [np.arange(6, dtype=">i4").reshape(2, 3), np.asfortranarray(np.eye(3)[:2]), np.float32(1.5)]
    for ours, theirs in zip(read_pickle(save(tmp_path / "a", arrays, protocol)), arrays, strict=True):
        assert np.array_equal(ours, theirs)


def test_the_recipe_goes_from_recordings_to_an_agent_for_the_stock_environment(tmp_path, no_screen, monkeypatch):
    save(tmp_path / "games/SpaceInvaders.demo", as_atari_reset(played()))
    save(tmp_path / "games" / ROWS.format(1), as_human_demo(played(1)))
    keys = "world.max_steps=150 network.hidden=8 network.channels=4 pretrain.updates=3 learner.batch_size=8 workers=1"
    keys += " forge.steps=120 forge.validations=1 forge.validation_episodes=1 online.start=5 online.batch_size=8"
    assert main(["run", "recipe=atari", "source=games", "evaluate.episodes=2", *keys.split()]) == 0
    folder = tmp_path / "runs/atari"
    manifest, summary = (json.loads((folder / n).read_text()) for n in ("weights/manifest.json", "evaluation.json"))
    assert manifest["preprocessing"]["readings"][0]["sides"] == [96, 72]
    assert manifest["training"]["forge_settings"]["updates"] > 0
    assert json.loads((folder / "forging/last/manifest.json").read_text())["control"]["temperature"] == 0.05
    assert "Stopped at" in (folder / "report.html").read_text()

    agent, env = forger.load(folder / "weights"), gymnasium.make(GAME)
    episode = max(summary["episodes"], key=lambda episode: episode["reward"])
    agent.reset(seed=episode["seed"])
    (screen, _), rewards = env.reset(seed=episode["seed"]), [0.0]
    for _ in range(episode["steps"]):
        screen, reward, *_ = env.step(agent.act(screen, reward=rewards[-1]))
        rewards.append(reward)
    assert sum(rewards) == episode["reward"] > 0
    with pytest.raises(ForgerError, match="reward=reward"):
        agent.act(screen)

    shown = []
    monkeypatch.setattr(Window, "show", lambda self, picture, lines, *_: shown.append(lines))
    forger.watch(weights=folder / "weights", episodes=1, speed=1000, world={"max_steps": 2})
    assert shown[0][1:3] == [f"Subtask: {agent.chain[0]}", f"Passed 0 of {len(agent.chain)}"]


def test_published_games_of_both_formats_give_their_recorded_scores(samples, tmp_path):
    for name, wanted in (("atari-reset", "Pong.demo"), ("atari_human_demo", "013859")):
        with tarfile.open(samples / "atari" / f"{name}.tar.xz") as archive:
            member = next(member for member in archive if wanted in member.name and member.isfile())
            (file := tmp_path / member.name.rpartition("/")[2]).write_bytes(archive.extractfile(member).read())
        (demo,) = forger.read_demos(forger.import_demos(source=file, demos=f"{name}.h5"))
        assert demo.rewards.sum() == {"Pong.demo": 5, "013859": 3600}[wanted]


def test_the_shipped_agent_gets_out_of_the_first_room(tmp_path):
    keys = {"episodes": 4, "workers": 1, "world.max_steps": 500}
    result = forger.evaluate(weights="montezuma-pretrained", run_dir=tmp_path, **keys)
    assert max(episode["reward"] for episode in result["episodes"]) >= 500
