"""The forward and backward passes of one of the paper's networks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np

from forger.networks.cpu_kernels import adam, convolutions
from forger.networks.cpu_kernels import paper_kernels as kernels
from forger.networks.cpu_kernels.product import widened, zeros
from forger.networks.cpu_kernels.thread_pool import Task
from forger.networks.noise import salt_of

Named = Mapping[str, np.ndarray]
Submit = Callable[..., Task]
_SIDE, _STRIDES, _HALF = 64, (4, 2, 1), 512
_KERNEL_ROWS_A_TASK = 512


@dataclass
class Tape:
    """What a forward pass leaves for the backward one: each layer's input, and each noisy layer's two factors."""

    parts: Sequence[list[np.ndarray]]
    inputs: dict[str, np.ndarray] = field(default_factory=dict)
    noise: dict[str, list[np.ndarray]] = field(default_factory=dict)

    @property
    def features(self) -> np.ndarray:
        flat = [images[-1].reshape(len(images[-1]), -1) for images in self.parts]
        return np.maximum(np.concatenate(flat) if len(flat) > 1 else flat[0], 0)


class Network:
    """One set of parameters, laid out for the kernels."""

    def __init__(self, parameters: Named, baseline: str, noise_scale: float = 1.0) -> None:
        self._tensors, self._baseline, self._noise_scale = parameters, baseline, noise_scale
        filters, padded = [parameters[f"conv{n}.kernel"] for n in range(3)], "conv0.bias" not in parameters
        self._views = _views(tuple(f.shape for f in filters), padded)
        self._biases = tuple(parameters.get(f"conv{n}.bias", np.zeros(f.shape[3], "f4")) for n, f in enumerate(filters))
        self._matrices = tuple(widened(f.reshape(-1, f.shape[3])) for f in filters)

    @cached_property
    def _transposed(self) -> dict[int, np.ndarray]:
        return {n: widened(self._matrices[n].T) for n in (1, 2)}

    def convolve(self, states: np.ndarray) -> list[np.ndarray]:
        """The states, and each convolution's output before its ReLU."""
        states = np.ascontiguousarray(states)
        return [states, *kernels.convolve_thrice(states, self._views, self._matrices, self._biases)]

    def q(self, parts: Sequence[list[np.ndarray]], seed: np.ndarray | None) -> tuple[np.ndarray, Tape]:
        """From what `convolve` gave for each part of a batch. There is noise if there is a `seed`."""
        tape = Tape(parts)
        hidden = np.maximum(self._dense(tape, seed, "hidden", tape.features), 0)
        advantage = self._dense(tape, seed, "advantage", hidden[:, :_HALF].copy())
        value = self._dense(tape, seed, "value", hidden[:, _HALF:].copy())
        baseline = advantage.max(1) if self._baseline == "max" else advantage.sum(1) / advantage.shape[1]
        return value + advantage - baseline[:, None], tape

    def advantages(self, parts: Sequence[list[np.ndarray]], seed: np.ndarray) -> tuple[np.ndarray, Tape]:
        """Half of `q`'s work, and enough to choose an action by."""
        tape = Tape(parts)
        hidden = np.maximum(self._dense(tape, seed, "hidden", tape.features, _HALF), 0)
        return self._dense(tape, seed, "advantage", hidden), tape

    def learn(
        self, q: np.ndarray, upstream: np.ndarray, tape: Tape, optimiser: "Optimiser", submit: Submit
    ) -> Callable[[], None]:
        """Take `upstream`, the gradient of `q`, back through the layers, and step each on the way.

        Returns, once its last tasks are handed out, a function that finishes the work.
        """
        of_value = upstream.sum(axis=1, keepdims=True)
        in_baseline = q == q.max(axis=1, keepdims=True) if self._baseline == "max" else np.ones_like(q)
        of_advantage = upstream - of_value * in_baseline / in_baseline.sum(axis=1, keepdims=True, dtype=np.float32)
        heads = (("advantage", of_advantage), ("value", of_value))
        upstream = np.hstack([self._through_head(name, part, tape) for name, part in heads])
        upstream = self._learn_hidden(upstream, tape, optimiser, submit)
        upstreams = np.split(upstream, np.cumsum([len(images[0]) for images in tape.parts])[:-1])
        running = [submit(self._convolutions_gradients, *part) for part in zip(tape.parts, upstreams, strict=True)]
        stepping = [submit(self._learn_head, name, part, tape, optimiser) for name, part in heads]

        def finish() -> None:
            for task in reversed(stepping):
                task.result()
            gradients = [task.result() for task in running]
            for name in gradients[0].keys() & self._tensors.keys():
                optimiser.step(name, sum((part[name] for part in gradients[1:]), gradients[0][name]))

        return finish

    def _learn_head(self, name: str, upstream: np.ndarray, tape: Tape, optimiser: "Optimiser") -> None:
        optimiser.step_head(f"{name}.", tape.inputs[name], upstream)
        if name in tape.noise:
            u, v = tape.noise[name]
            optimiser.step_head(f"{name}.noise_", tape.inputs[name] * u, upstream * v)

    def _dense(
        self, tape: Tape, seed: np.ndarray | None, name: str, x: np.ndarray, units: int | None = None
    ) -> np.ndarray:
        tensors, inputs = self._tensors, x.shape[1]
        tape.inputs[name], bias = x, tensors[f"{name}.bias"].ravel()
        y = kernels.affine(x, tensors[f"{name}.kernel"].reshape(inputs, -1), bias[:units])
        if seed is None or f"{name}.noise_kernel" not in tensors:
            return y
        factors = kernels.noise(len(x), inputs + len(bias), seed ^ salt_of(name))
        u, v = tape.noise[name] = [factors[:, :inputs], self._noise_scale * factors[:, inputs:][:, :units]]
        kernel, bias = tensors[f"{name}.noise_kernel"].reshape(inputs, -1), tensors[f"{name}.noise_bias"].ravel()
        return y + v * kernels.affine(x * u, kernel, bias[:units])

    def _through_head(self, name: str, upstream: np.ndarray, tape: Tape) -> np.ndarray:
        """This and `_learn_hidden` give the gradient of their layer's input, before the ReLU that it came from."""
        x = tape.inputs[name]

        def back(upstream: np.ndarray, kernel: str) -> np.ndarray:
            return kernels.affine(upstream, self._tensors[kernel][0].T.copy(), np.zeros(x.shape[1], np.float32))

        total = back(upstream, f"{name}.kernel")
        if name in tape.noise:
            u, v = tape.noise[name]
            total += u * back(upstream * v, f"{name}.noise_kernel")
        return total * (x > 0)

    def _learn_hidden(self, upstream: np.ndarray, tape: Tape, optimiser: "Optimiser", submit: Submit) -> np.ndarray:
        x = tape.inputs["hidden"]

        def learn_part(noisy: bool, rows: slice) -> np.ndarray:
            if not noisy:
                return optimiser.step_rows("hidden.", x, upstream, rows)
            u, v = tape.noise["hidden"]
            return u[:, rows] * optimiser.step_rows("hidden.noise_", x * u, upstream * v, rows)

        parts = [np.s_[start : start + _KERNEL_ROWS_A_TASK] for start in range(0, x.shape[1], _KERNEL_ROWS_A_TASK)]
        tasks = [(rows, submit(learn_part, noisy, rows)) for noisy in {False, "hidden" in tape.noise} for rows in parts]
        total, active = np.zeros_like(x), x > 0
        for rows, task in reversed(tasks):
            total[:, rows] += task.result() * active[:, rows]
        return total

    def _convolutions_gradients(self, seen: list[np.ndarray], upstream: np.ndarray) -> dict[str, np.ndarray]:
        gradients, upstream = {}, upstream.reshape(seen[-1].shape)
        for n in reversed(range(3)):
            own = gradients[f"conv{n}.kernel"], gradients[f"conv{n}.bias"] = (
                zeros(*self._matrices[n].shape),
                np.zeros_like(self._biases[n]),
            )
            convolutions.add_gradients(seen[n], self._views[n], upstream, *own)
            if n:
                upstream = convolutions.image_gradient(seen[n], self._views[n], upstream, self._transposed[n])
        return gradients


@cache
def _views(filters: tuple[tuple[int, ...], ...], padded: bool) -> tuple[convolutions.Window, ...]:
    """Sides are made even. Unpadded, the first layer's would be 15, of which the second reads only 14."""
    views: list[convolutions.Window] = []
    side = _SIDE
    for (size, _, channels, _), stride in zip(filters, _STRIDES, strict=True):
        shape, pad = (side, side, channels), padded * (size - stride) // 2
        side = ((side + 2 * pad - size) // stride + 1) // 2 * 2
        reading = {"floor": 0} if views else {"scale": 1 / 255}
        views.append(convolutions.window(shape, (side, side), size, stride, pad, **reading))
    return tuple(views)


@dataclass
class Optimiser:
    """One step of Adam, taken tensor by tensor. `tensors` has what `adam.step` takes, by the parameter's name."""

    tensors: Mapping[str, tuple[np.ndarray, ...]]
    settings: Mapping[str, adam.Adam]

    def step(self, name: str, gradient: np.ndarray) -> None:
        adam.step(gradient.ravel(), self._flat(name), self.settings[name])

    def step_rows(self, prefix: str, x: np.ndarray, upstream: np.ndarray, rows: slice) -> np.ndarray:
        """Step some rows of a kernel, and its bias with the first. Returns the gradient of those columns of `x`."""
        name = f"{prefix}kernel"
        if not rows.start:
            self.step(f"{prefix}bias", upstream.sum(axis=0))
        return kernels.learn_affine(x, upstream, self._flat(name), self.settings[name], rows.start, rows.stop)

    def step_head(self, prefix: str, x: np.ndarray, upstream: np.ndarray) -> None:
        self.step(f"{prefix}bias", upstream.sum(axis=0))
        self.step(f"{prefix}kernel", kernels.affine(upstream.T.copy(), x, np.zeros(x.shape[1], np.float32)).T)

    def _flat(self, name: str) -> tuple[np.ndarray, ...]:
        return tuple(tensor.ravel() for tensor in self.tensors[name])
