"""Read the original ForgER's weights: a TensorFlow checkpoint at `<item>/model.ckpt` for each item."""

import re
import tempfile
from pathlib import Path

import numpy as np

from forger.agent.snapshot import Snapshot, Tensors
from forger.chains.chain import items_of
from forger.chains.forms import read_chain
from forger.chains.rules import load_rules
from forger.config.presets import read_preset
from forger.config.sections import ControlSettings, NetworkSettings, WorldSettings
from forger.errors import ForgerError
from forger.io.files import PathLike

CONTROL = ControlSettings(temperature=0.0, epsilon=0.01)  # as the original evaluates
DEFAULT_CHAIN = "forger++"
_CHECKPOINT = "model.ckpt"
_TRUNK, _HEAD = "layer_with_weights-0/cnn/layer_with_weights-", "layer_with_weights-1/"
_PARTS = ("kernel", "noise_kernel", "bias", "noise_bias")
Keys = dict[str, list[str]]


def _minerl_dqfd_keys() -> Keys:
    """Our tensors by name, each with the original's that are joined to make it."""
    keys = {f"conv{i}.{part}": [f"{_TRUNK}{i}/{part}"] for i in range(3) for part in ("kernel", "bias")}
    layers = {"hidden": ["a_head", "v_head"], "advantage": ["a_head1"], "value": ["v_head1"]}
    for part, their_part in zip(_PARTS, ("kernel", "sigma_kernel", "bias", "bias_sigma"), strict=True):
        keys |= {
            f"{ours}.{part}": [f"{_HEAD}{name}/{their_part}" for name in theirs] for ours, theirs in layers.items()
        }
    return keys


def _tf1_keys(convolutions: list[str], dense: list[str]) -> Keys:
    keys = {f"conv{i}.kernel": [name] for i, name in enumerate(convolutions)}
    for ours, theirs, suffix in zip(("hidden", "advantage", "value"), dense, "1AV", strict=True):
        for part, their_part in zip(_PARTS, ("w", "w_noise", "b", "b_noise"), strict=True):
            keys[f"{ours}.{part}"] = [f"{theirs}/{their_part}_{suffix}"]
    return keys


_FORMS = [
    ("minerl_dqfd", _minerl_dqfd_keys()),
    (
        "tf1_minerl_dqfd",
        _tf1_keys([f"{_TRUNK}{i}/k" for i in range(3)], [_HEAD + name for name in ("h_layer", "a_head1", "v_head1")]),
    ),
    (
        "tf1_minerl_dqfd",
        _tf1_keys(
            [f"Q_network/{name}/conv/k" for name in ("conv0", "conv1_0", "conv2_0")],
            [f"Q_network/{name}" for name in ("dense_1", "A", "V")],
        ),
    ),
]


def is_original(folder: Path) -> bool:
    return any(folder.glob(f"*/{_CHECKPOINT}.index"))


def read_original(folder: Path, chain_name: PathLike | None) -> Snapshot:
    rules = load_rules("minerl")
    chain = read_chain(chain_name or DEFAULT_CHAIN, rules)
    present = [item for item in items_of(chain) if (folder / item / f"{_CHECKPOINT}.index").is_file()]
    loaded = {item: _read_checkpoint(folder / item / _CHECKPOINT) for item in present}
    networks = {item: network for item, (network, _) in loaded.items()}
    if len(set(networks.values())) > 1:
        raise ForgerError(f"{folder} mixes architectures: {networks}. Keep the items of one.")
    network = NetworkSettings(next(iter(networks.values()), "minerl_dqfd"), shared=False, noisy=True, version=1)
    world = WorldSettings(**read_preset("world", "minerl").values)
    return Snapshot(
        world, network, CONTROL, chain, rules, items={item: tensors for item, (_, tensors) in loaded.items()}
    )


def _read_checkpoint(prefix: Path) -> tuple[str, Tensors]:
    from forger.networks.backend import tf

    scratch = tempfile.TemporaryDirectory()
    try:
        # TensorFlow takes the path for a pattern, and so finds nothing under a name with brackets.
        (plain := Path(scratch.name, "item")).symlink_to(prefix.parent.resolve())
        reader = tf.train.load_checkpoint(str(plain / prefix.name))
        stored = {
            re.sub("/+", "/", key).removesuffix("/.ATTRIBUTES/VARIABLE_VALUE"): key
            for key in reader.get_variable_to_shape_map()
        }
        network, keys = max(_FORMS, key=lambda form: sum(names[0] in stored for names in form[1].values()))
        if missing := [name for names in keys.values() for name in names if name not in stored]:
            raise ForgerError(f"{prefix} is not a whole {network} checkpoint: it lacks {missing[0]}. Copy it again.")
        tensors = {
            ours: np.concatenate([reader.get_tensor(stored[name]) for name in names], axis=-1)
            for ours, names in keys.items()
        }
    except (tf.errors.OpError, IndexError, RuntimeError, ValueError) as error:
        raise ForgerError(
            f"{prefix} is damaged or lacks its .data file ({str(error).strip()}). Copy the whole folder again."
        ) from error
    finally:
        scratch.cleanup()
    return network, {name: tensor.ravel() if name.endswith("bias") else tensor for name, tensor in tensors.items()}
