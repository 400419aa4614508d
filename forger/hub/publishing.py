"""Log weights as a wandb artifact, with what tells how they were made."""

import json
import platform
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

from forger.agent.loading import open_weights
from forger.agent.snapshot import Snapshot
from forger.chains.forms import to_tokens
from forger.errors import ForgerError
from forger.hub.artifacts import TYPE, ArtifactName, cache_folder
from forger.hub.wandb_session import (
    UPLOAD_SECONDS,
    connect,
    explained,
    finishing,
    is_offline,
    staging_folder,
    start_run,
    wandb,
)
from forger.io import console

_PACKAGES = ("forger-rl", "tensorflow", "keras", "numpy", "h5py", "crafter", "wandb")


def publish_weights(folder: Path, name: ArtifactName, aliases: Sequence[str], evaluation: str | None) -> str:
    snapshot = open_weights(folder)  # so that nothing damaged is published
    facts = _metadata(snapshot, folder.resolve().parent, evaluation)
    aliases = list(dict.fromkeys(["latest", *aliases, *filter(None, [name.alias])]))
    with explained(f"publish {name}"):
        offline = is_offline()
        artifact = wandb.Artifact(name.name, TYPE, metadata=facts)
        artifact.add_dir(str(folder))
        cache_folder().mkdir(parents=True, exist_ok=True)
        if not offline:
            connect()  # with wandb disabled, a run would start and send nothing
        with _run_to_log_in(Path() if offline else cache_folder(), name, facts["training_run"] or {}) as run:
            run.log_artifact(artifact, aliases=aliases)
            if not offline:
                name = name._replace(alias=artifact.wait(UPLOAD_SECONDS).version)
    if offline:
        run_folder, staged = Path(run.dir).parent, staging_folder()
        console.say(
            f"wandb is offline, so nothing was sent. Keep both {run_folder} and {staged}, at these paths: without the "
            f"second, a sync ends with no error and no artifact. Once online, run: wandb sync {run_folder}"
        )
    else:
        console.say(f"Published {name}. To play it: forger evaluate weights={name}")
    return str(name)


def _run_to_log_in(folder: Path, name: ArtifactName, trained_in: Mapping[str, str]) -> AbstractContextManager[Any]:
    """The run that trained the weights if it is in that project and still there, or else a new one."""
    start = partial(start_run, folder, entity=name.entity, project=name.project)
    if trained_in.get("project") == name.project and trained_in.get("entity") in (name.entity, ""):
        try:
            return finishing(start(id=trained_in["id"], resume="allow"), 0)  # a failed upload is no fault of that run's
        except wandb.Error as error:
            console.warn(f"The training run {trained_in['id']} can't be resumed, so a new run publishes: {error}")
    return finishing(start(job_type="publish"))


def _metadata(snapshot: Snapshot, run_dir: Path, evaluation: str | None) -> dict[str, Any]:
    sections = {name: asdict(getattr(snapshot, name)) for name in ("world", "network", "control")}
    return {
        "chain": to_tokens(snapshot.chain),
        "config": sections | snapshot.training.get("settings", {}),
        "versions": {"python": platform.python_version(), **{name: metadata.version(name) for name in _PACKAGES}},
        "evaluation": _evaluation(snapshot, Path(evaluation or run_dir / "evaluation.json"), required=bool(evaluation)),
        "training_run": snapshot.training.get("wandb"),
    }


def _evaluation(snapshot: Snapshot, path: Path, required: bool) -> dict[str, Any] | None:
    """The figures in `path`, if they were measured on these very weights."""
    found = _read_json(path) if required or path.exists() else None
    if isinstance(found, dict) and found.get("weights") == snapshot.fingerprint():
        return found | {"episodes": len(found["episodes"])}
    if required:
        raise ForgerError(f"{path} is no evaluation of these weights. Run 'forger evaluate' on them first.")
    console.warn("Publishing with no evaluation. To add one, run 'forger evaluate' and pass its file as evaluation=.")
    return None


def _read_json(path: Path) -> Any:
    """An evaluation can be far larger than any document that a person writes."""
    try:
        return json.loads(path.read_bytes())
    except (RecursionError, ValueError):
        return None
