"""A trained agent on disk: a JSON manifest, and HDF5 tensors or ONNX graphs. No pickle, no code, no TensorFlow."""

import fnmatch
import json
import re
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from forger.agent.snapshot import Graph, Snapshot, Tensors
from forger.chains.forms import chain_from_data, to_tokens
from forger.chains.rules import rules_from_data
from forger.config.keys import OWN_WEIGHTS, WEIGHTS, from_file, stored_in
from forger.config.sections import ControlSettings, NetworkSettings, WorldSettings
from forger.demos.layout import Layout
from forger.errors import ForgerError
from forger.io import migrate
from forger.io.files import checksum, recover, replacing, require_version
from forger.io.outputs import keep_earlier, require_replaceable
from forger.networks.table import architecture
from forger.worlds import OWN, world_kind
from forger.worlds.encoders import Encoding, network_input
from forger.worlds.reader import Reading

FORMAT, VERSION = "forger-weights", 3
MANIFEST, REQUIREMENTS = "manifest.json", "requirements.txt"
_PLAYER = "forger_rl-*+player-py3-none-any.whl"
_BUILT_IN_ENCODER = "sketch"  # the field that has the version of a world's own encoder
_HOW_TO_GET_WEIGHTS = "Train some with 'forger run', or try weights=crafter-pretrained."


def save_weights(snapshot: Snapshot, folder: Path) -> None:
    kind, (version, encoded, readings, items) = world_kind(snapshot.world), snapshot.encoding
    frames: dict[str, Any] = {"frame_shape": kind.frame_shape, **asdict(snapshot.preprocessing)}
    frames[_BUILT_IN_ENCODER] = None if encoded else version
    frames |= {"encoder": {"version": version, "layout": encoded.to_json()}} if encoded else {}
    frames |= {"readings": [reading._asdict() for reading in readings], "inventory": items} if readings else {}
    world, network = (
        stored_in(snapshot.world, WEIGHTS, *[OWN_WEIGHTS] * (kind.name in OWN)),
        stored_in(snapshot.network, WEIGHTS),
    )
    with replacing(folder) as draft:
        draft.mkdir()
        for number, member in enumerate(snapshot.members):
            save_weights(member, draft / str(number))
        files = {} if snapshot.members else _write_items(snapshot, draft)
        manifest = {
            "format": FORMAT,
            "version": VERSION,
            "world": world,
            "actions": kind.actions,
            "preprocessing": frames,
            "network": network,
            "control": stored_in(snapshot.control, WEIGHTS),
            "chain": to_tokens(snapshot.chain),
            "rules": snapshot.rules.to_data(),
            "trunk": _write_tensors(snapshot.trunk, draft / "trunk.h5") if snapshot.trunk else None,
            "items": files,
            "training": snapshot.training,
        } | ({"members": len(snapshot.members)} if snapshot.members else {})
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")


def replace_weights(snapshot: Snapshot, folder: Path) -> None:
    """A copy is kept of any that are there."""
    require_replaceable(folder, "run_dir", is_ours=is_weights)
    if (folder / MANIFEST).exists():
        keep_earlier(folder)
    save_weights(snapshot, folder)


def is_weights(folder: Path) -> bool:
    """Whether it holds nothing but a manifest and what that names."""
    try:
        if not (present := {path.name for path in folder.iterdir()}):
            return True
        manifest = json.loads((folder / MANIFEST).read_bytes())
        files = {entry["file"]: entry["sha256"] for entry in [manifest["trunk"], *manifest["items"].values()] if entry}
        members = [str(number) for number in range(manifest.get("members", 0))]
        is_whole = all(checksum(folder / name) == files[name] for name in present.intersection(files))
    except (AttributeError, KeyError, OSError, TypeError, ValueError):
        return False
    return (
        is_whole
        and present <= {MANIFEST, REQUIREMENTS, *files, *members, *fnmatch.filter(present, _PLAYER)}
        and all(is_weights(folder / n) for n in members)
    )


def _write_items(snapshot: Snapshot, folder: Path) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for number, (item, tensors) in enumerate(snapshot.items.items()):
        # An item's name comes from a user's rules, so only its harmless letters go into a path.
        stem = f"{number:02d}-{re.sub(r'[^A-Za-z0-9_]', '_', item)[:60]}"
        if graph := snapshot.graphs.get(item):
            (path := folder / f"{'network' if snapshot.network.shared else stem}.onnx").write_bytes(graph.model)
            entries[item] = {"file": path.name, "sha256": checksum(path), "head": graph.head}
        else:
            entries[item] = _write_tensors(tensors, folder / f"{stem}.h5")
    return entries


def read_weights(folder: Path) -> Snapshot:
    recover(folder)
    path = folder / MANIFEST
    if not path.is_file():
        inside = folder / "weights"
        fix = f"Did you mean {inside}?" if (inside / MANIFEST).is_file() else _HOW_TO_GET_WEIGHTS
        raise ForgerError(f"There are no weights in {folder}: it has no {MANIFEST}. {fix}")
    try:
        manifest = json.loads(path.read_bytes())
        if manifest["format"] != FORMAT:
            raise ValueError("not forger's manifest")
        require_version(manifest["version"], VERSION, str(folder))
        manifest = migrate.manifest(manifest)
        frames, rules = manifest["preprocessing"], rules_from_data(manifest["rules"], str(path))
        world = from_file(
            WorldSettings, manifest["world"] | {"frame_skip": frames["skip"], "frame_stack": frames["stack"]}
        )
        if world.rules or world.ports or world.demonstrator or world.program or world.game:
            raise ValueError("it names files or ports of this machine")
        if world.name in OWN and not world.layout:
            raise ValueError("no layout")  # finding it would run what world.id names
        kind = world_kind(world)
        for what, theirs, ours in (
            ("actions", manifest["actions"], kind.actions),
            ("frames of shape", frames["frame_shape"], kind.frame_shape),
        ):
            if tuple(theirs) != ours:
                raise ForgerError(f"{folder} is for {what} {theirs}, but {kind.name} has {list(ours)}. Train again.")
        network = from_file(NetworkSettings, manifest["network"])
        encoding = Encoding()
        if world.encoder:
            encoding = Encoding(frames["encoder"]["version"], Layout.from_json(frames["encoder"]["layout"]))
        elif architecture(network).encoder_of:
            encoding = Encoding(frames[_BUILT_IN_ENCODER])
        if architecture(network).by_kind:
            readings = tuple(Reading(**reading) for reading in frames["readings"])
            encoding = encoding._replace(readings=readings, items=tuple(frames["inventory"]))
        network_input(world, network, encoding)  # refuses what this release has no encoder for
        members = tuple(read_weights(folder / str(number)) for number in range(manifest.get("members", 0)))
        if any(member.members or member.world.encoder != world.encoder for member in members):
            raise ValueError("its members don't fit it")
        graphs = _read_graphs(folder, {item: entry for item, entry in manifest["items"].items() if "head" in entry})
        items = {
            item: {} if item in graphs else _read_tensors(folder, entry, item)
            for item, entry in manifest["items"].items()
        }
        return Snapshot(
            world,
            network,
            from_file(ControlSettings, manifest["control"]),
            chain_from_data(manifest["chain"], rules, str(path)) if manifest["chain"] else (),
            rules,
            _read_tensors(folder, manifest["trunk"], "the trunk") if manifest["trunk"] else {},
            items | {item: {} for member in members for item in member.items},
            manifest["training"],
            encoding,
            graphs,
            members,
        )
    except (AttributeError, KeyError, OSError, RuntimeError, TypeError, ValueError) as error:
        raise ForgerError(f"{path} is damaged ({error!r:.300}). Copy the weights again.") from error


def _write_tensors(tensors: Tensors, path: Path) -> dict[str, str]:
    from forger.io import hdf5  # an export's player has no h5py

    with hdf5.writing(path) as file:
        for name, tensor in sorted(tensors.items()):
            file.create_dataset(name, data=tensor, track_times=False)
    return {"file": path.name, "sha256": checksum(path)}


def _read_graphs(folder: Path, entries: dict[str, Any]) -> dict[str, Graph]:
    read = cache(Path.read_bytes)  # items that share a network share its bytes
    return {item: Graph(read(_whole(folder, entry, item)), int(entry["head"])) for item, entry in entries.items()}


def _whole(folder: Path, entry: dict[str, str], owner: str) -> Path:
    path = folder / Path(entry["file"]).name
    if not path.is_file():
        raise ForgerError(f"The weights of {owner} are missing: there is no {path}. Copy the whole folder again.")
    if checksum(path) != entry["sha256"]:
        raise ForgerError(f"The weights of {owner} are damaged: {path} fails its checksum. Copy the folder again.")
    return path


def _read_tensors(folder: Path, entry: dict[str, str], owner: str) -> Tensors:
    from forger.io import hdf5

    with hdf5.h5py.File(path := _whole(folder, entry, owner), "r") as file:
        # Nothing is compressed, so no tensor is larger than its file.
        tensors = {name: hdf5.modest(dataset, file, path.stat().st_size)[()] for name, dataset in file.items()}
    if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
        raise ForgerError(f"The weights of {owner} in {path} aren't finite. Train them again.")
    return tensors
