import shutil

import crafter
import numpy as np
import pytest
from minerl_data import BUTTONS, LAYOUTS, STEPS, frame_numbers, obtain_arrays, write_trajectory

import forger
from forger.chains.chain import Command
from forger.worlds.minerl.actions import discretise, encode
from forger.worlds.minerl.dataset import decode


@pytest.fixture
def imported(tmp_path):
    def imported(source, name="demos.h5"):
        return forger.read_demos(forger.import_demos(source=source, demos=tmp_path / name))

    return imported


def test_all_three_layouts_give_the_same_store(tmp_path, imported):
    for layout in LAYOUTS:
        demo = imported(write_trajectory(tmp_path / layout / "v3_demo", obtain_arrays(layout)), f"{layout}.h5")[0]
        assert frame_numbers(demo.images) == [*range(STEPS), STEPS - 1]
        assert demo.inventory["log"][:9].tolist() == [0, 0, 0, 0, 1, 1, 1, 1, 2]
        assert demo.commands[0] == (23, Command("craft", "planks"))
    assert len({(tmp_path / f"{layout}.h5").read_bytes() for layout in LAYOUTS}) == 1


def test_any_level_of_the_tree_or_a_zip_is_a_source_and_nothing_is_imported_twice(tmp_path, imported):
    root = tmp_path / "data"
    for environment, name, seed in [("Diamond", "a", 0), ("Diamond", "b", 1), ("DiamondDense", "a", 0)]:
        write_trajectory(root / f"MineRLObtain{environment}-v0" / name, obtain_arrays(seed=seed))
    archive = shutil.make_archive(tmp_path / "zips" / "data", "zip", root)
    for number, source in enumerate([root, root / "MineRLObtainDiamond-v0", archive, tmp_path / "zips"]):
        assert [demo.name for demo in imported(source, f"{number}.h5")] == ["a", "b"]
    assert len(imported(root, "0.h5")) == 2


def test_a_damaged_trajectory_is_skipped_with_its_name_and_reason(tmp_path, imported, capsys):
    def write(name, frames=None, **changes):
        return write_trajectory(tmp_path / "data" / name, obtain_arrays() | changes, frames)

    write("good")
    write("short", frames=50)
    write("ragged", **{"action$jump": np.zeros(3)})
    write("nan", reward=np.full(STEPS, np.nan))
    write("pickled", extra=np.array([{}], object))
    (write("blind") / "recording.mp4").unlink()
    (write("noise") / "recording.mp4").write_bytes(b"noise" * 99)
    (write("cut") / "rendered.npz").write_bytes(b"PK\x03\x04")
    assert [demo.name for demo in imported(tmp_path / "data")] == ["good"]
    output = capsys.readouterr().out
    for line in (
        "short: recording.mp4 has 50 frames",
        "ragged: action$jump has shape (3,)",
        "nan: reward holds something other than finite numbers",
        "pickled: rendered.npz is damaged, or holds pickled objects",
        "blind: recording.mp4 is missing",
        "noise: recording.mp4 is damaged",
        "cut: rendered.npz is damaged",
        "skipped 7",
    ):
        assert line in output


def test_a_diamond_is_read_from_the_reward_that_other_gains_do_not_explain(tmp_path, imported):
    arrays = obtain_arrays()
    arrays["observation$inventory$cobblestone"][11:] += 64
    arrays["reward"][[10, 90]] = 64 * 16, 1024
    diamond = imported(write_trajectory(tmp_path / "dense", arrays))[0].inventory["diamond"]
    assert diamond.tolist() == [0] * 91 + [1] * (STEPS - 90)


def test_only_long_runs_without_input_are_ignored(tmp_path, imported):
    arrays = obtain_arrays()
    for name in (*BUTTONS, "camera"):
        arrays[f"action${name}"][:22] = arrays[f"action${name}"][48:53] = 0
        arrays[f"action${name}"][22:25] = 0
    arrays["action$sneak"][22] = 1
    assert np.flatnonzero(imported(write_trajectory(tmp_path / "away", arrays))[0].ignored).tolist() == list(range(22))


def test_a_gap_in_the_buttons_is_ignored_while_the_camera_drifts_but_not_while_it_turns(tmp_path, imported):
    arrays = obtain_arrays()
    for name in BUTTONS:
        arrays[f"action${name}"][:25] = 0
    arrays["action$sneak"][22], arrays["action$camera"][:30] = 1, 0.3
    arrays["action$camera"][8:12] = 0, 6
    (demo,) = imported(write_trajectory(tmp_path / "gap", arrays))
    assert np.flatnonzero(demo.ignored).tolist() == [*range(5), *range(12, 22)]
    assert set(demo.actions[5:12]) == {1}


@pytest.mark.parametrize(
    ("pitch", "yaw", "held", "action"),
    [
        (0, 0, {"forward": 3}, 0),
        (0, 1.3, {"forward": 4}, 1),
        (1.1, -1.1, {"forward": 2}, 2),
        (2, -2, {}, 3),
        (-2, 1.5, {}, 4),
        (1.5, -2, {}, 5),
        (0, 0, {"jump": 3, "forward": 4}, 6),
        (0, 0, {"left": 3}, 7),
        (0, 0, {"left": 4, "right": 3}, 8),
        (0, 0, {"right": 4, "back": 3}, 9),
    ],
)
def test_a_window_of_human_controls_becomes_one_action(pitch, yaw, held, action):
    buttons = {button: np.arange(4) < held.get(button, 0) for button in BUTTONS}
    camera = np.array([[4 * pitch, 4 * yaw], [0, 0], [0, 0], [0, 0]])
    assert discretise(buttons, camera)[0] == action


def test_each_action_maps_back_to_itself_and_camera_noise_does_not_drift():
    rng = np.random.default_rng(0)
    for action in range(10):
        frames = [encode(action, None, rng) for _ in range(400)]
        camera = np.array([frame["camera"] for frame in frames])
        assert set(discretise({b: np.array([frame[b] for frame in frames]) for b in BUTTONS}, camera)) == {action}
        assert abs(camera - np.round(camera[0])).max() < 0.12


def test_the_real_video_decodes_to_1162_frames(samples):
    assert sum(1 for _ in decode((samples / "minerl/video/recording.mp4").read_bytes())) == 1162


def test_the_real_treechop_arrays_give_64_logs(samples, tmp_path, imported):
    arrays = dict(np.load(samples / "minerl/treechop/rendered.npz"))
    demo = imported(write_trajectory(tmp_path / "treechop", arrays))[0]
    assert (len(demo), demo.inventory["log"][0], demo.inventory["log"][-1]) == (1528, 0, 64)


def test_real_vectorobf_data_gives_an_agent_that_takes_and_returns_vectors(samples, tmp_path, imported):
    arrays = dict(np.load(samples / "minerl/vectorobf/rendered.npz"))
    (demo,) = imported(write_trajectory(tmp_path / "renamed" / "v3_demo", arrays))  # the sample has no video
    assert np.allclose(demo.actions, arrays["action$vector"])
    assert np.allclose(demo.observations["vector"], arrays["observation$vector"])
    small = {"network": {"channels": 4, "hidden": 4, "blocks": 0, "memory": False}, "learner.batch_size": 4}
    weights = forger.pretrain(demos=tmp_path / "demos.h5", flat=True, updates=1, run_dir=tmp_path, **small)
    (agent := forger.load(weights)).reset(seed=0)
    action = agent.act({"pov": np.zeros((64, 64, 3), np.uint8), "vector": np.zeros(64)})
    assert np.abs(arrays["action$vector"] - action["vector"]).max(axis=1).min() < 0.2


def test_real_crafter_episodes(samples, imported):
    assert [(len(demo), demo.inventory["wood"].max()) for demo in imported(samples / "crafter")] == [(163, 0), (165, 1)]


@pytest.mark.parametrize("prefix", ["ainventory_", "inventory_"])
def test_the_crafter_recorders_rows_are_realigned(tmp_path, imported, prefix):
    env = crafter.Recorder(crafter.Env(seed=0, length=3), tmp_path / "play", save_video=False)
    images = [env.reset(), *(env.step(action)[0] for action in (1, 8, 2))]
    (file,) = (tmp_path / "play").glob("*.npz")
    np.savez(file, **{key.replace("ainventory_", prefix): array for key, array in np.load(file).items()})
    demo = imported(tmp_path / "play")[0]
    assert np.array_equal(demo.images, images)
    assert (demo.actions.tolist(), demo.commands) == ([1, 8, 2], [(1, Command("place", "table"))])
    assert (demo.inventory["drink"].tolist(), demo.terminal) == ([9] * 4, False)
