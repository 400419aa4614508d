"""Run an export's graphs, with no TensorFlow."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from forger.agent.snapshot import Snapshot
from forger.errors import ForgerError, missing_extra
from forger.networks.memory import padded

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or it reports to its makers, from its import on
with missing_extra("export"):
    import onnxruntime


class Exported:
    """Its graphs have no layer noise."""

    def __init__(self, snapshot: Snapshot) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4  # a few rows gain nothing from more threads
        models = list(dict.fromkeys(graph.model for graph in snapshot.graphs.values()))
        try:
            self._sessions = [
                onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"]) for model in models
            ]
        except Exception as error:  # its errors have no base class of their own
            raise ForgerError(f"onnxruntime can't open this export ({error}). Upgrade it, or export again.") from error
        self._places = {item: (models.index(model), head) for item, (model, head) in snapshot.graphs.items()}
        self._inputs = {one.name: one.shape for one in self._sessions[0].get_inputs()}
        self._action_count = len(snapshot.inputs.layout.actions)
        self.items, self.state_size = list(snapshot.items), self._inputs.get("memory", [0])[-1]

    def step(
        self,
        items: Sequence[str],
        states: np.ndarray,
        memories: Sequence[Any],
        noise: np.random.Generator | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        q, memory = np.zeros((len(states), self._action_count), np.float32), padded(memories, self.state_size)
        sessions, heads = np.array([self._places[item] for item in items], np.int32).reshape(-1, 2).T
        for number in set(sessions.tolist()):
            rows = sessions == number
            given = {"states": states[rows], "heads": heads[rows], "memory": memory[rows]}
            q[rows], *after = self._sessions[number].run(None, {name: given[name] for name in self._inputs})
            if after:
                memory[rows] = after[0]
        return q, memory

    def load(self, snapshot: Snapshot) -> None:
        """Nothing trains an export."""
