import shutil
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from helpers import trajectory
from minerl_data import obtain_arrays, write_trajectory

import forger
from forger.chains.chain import Command
from forger.config.sections import WorldSettings
from forger.demos.appending import appending
from forger.errors import ForgerError
from forger.worlds import world_kind
from forger.worlds.minerl.dataset import decode


def write(path, *episodes, world="crafter"):
    with appending(path, WorldSettings(world), world_kind(world).layout) as store:
        for episode in episodes:
            store.add(episode)
    return path


def test_a_store_gives_back_what_was_written_and_leaves_frames_on_disk(tmp_path):
    demo = trajectory(
        "a/../é\udce9\0", terminal=True, commands=[(1, Command("place", "table"))], wood=[0, 1, 2], drink=[9, 9, 8]
    )
    back = forger.read_demos(write(tmp_path / "d.h5", demo))[0]
    assert isinstance(back.images, h5py.Dataset)
    assert back.images.compression and back.images.chunks
    assert np.array_equal(back.images, demo.images)
    assert {item: counts.tolist() for item, counts in back.inventory.items()} == {"wood": [0, 1, 2], "drink": [9, 9, 8]}
    assert (back.name, back.terminal, back.commands, back.actions.tolist()) == (
        r"a/../é\udce9",
        True,
        demo.commands,
        [0, 1],
    )


def test_ctrl_c_merges_finished_episodes_and_a_failure_leaves_them_for_the_next_time(tmp_path):
    path = write(tmp_path / "d.h5", trajectory("first", wood=[0, 1]))
    for name, error in (("second", KeyboardInterrupt), ("third", OSError)):
        with pytest.raises(error), appending(path, WorldSettings(), world_kind("crafter").layout) as store:
            store.add(trajectory(name, wood=[0, 1]))
            raise error
    assert [demo.name for demo in forger.read_demos(path)] == ["first", "second"]
    waiting = shutil.copytree(tmp_path / "d.h5.unfinished", tmp_path / "copy")
    write(path)
    waiting.rename(tmp_path / "d.h5.unfinished")  # as if killed between merging and tidying up
    write(path, trajectory("fourth", wood=[0, 1]))
    assert [demo.name for demo in forger.read_demos(path)] == ["first", "second", "third", "fourth"]
    assert list(tmp_path.iterdir()) == [path]


def test_stores_that_cannot_be_used_are_refused_by_name(tmp_path):
    path = write(tmp_path / "d.h5", trajectory(wood=[0, 1]))
    with pytest.raises(ForgerError, match="holds crafter episodes, not minerl"):
        write(path, world="minerl")
    (tmp_path / "cut.h5").write_bytes(path.read_bytes()[:2000])
    with pytest.raises(ForgerError, match=r"cut\.h5 is damaged"):
        forger.read_demos(tmp_path / "cut.h5")
    with h5py.File(path, "a") as file:
        file.attrs["version"] = 99
    with pytest.raises(ForgerError, match="format version 99"):
        forger.read_demos(path)


@pytest.mark.skipif(sys.platform != "linux", reason="counts what /proc lists")
def test_abandoned_readers_leak_no_file_thread_or_process(tmp_path):
    path = write(tmp_path / "d.h5", trajectory(wood=[0, 1]), trajectory("other", wood=[0, 1]))
    video = (write_trajectory(tmp_path / "minerl", obtain_arrays()) / "recording.mp4").read_bytes()

    def held():
        tasks = list(Path("/proc/self/task").iterdir())
        children = sum(len((task / "children").read_text().split()) for task in tasks if (task / "children").exists())
        return np.array([len(list(Path("/proc/self/fd").iterdir())), len(tasks), children])

    before = held()
    for _ in range(100):
        next(iter(forger.read_demos(path))).images[0]
        next(decode(video))
    assert (held() <= before).all()
