"""The default update in PyTorch: the same network, loss, optimiser and batch. It is checked against ours first."""

import numpy as np
import torch
from torch.nn import functional

BETA1, BETA2 = 0.9, 0.999
CONVOLUTIONS = {"grid0.kernel": 4, "grid0.kernel1": 2, "grid0.kernel2": 3}
BY_HEAD = ("item", "value", "advantage")


def network(tensors, pictures, counts, heads, stored, restarts):
    def dense(layer, x, number=""):
        return functional.linear(x, tensors[f"{layer}.kernel{number}"].T, tensors[f"{layer}.bias{number}"])

    def by_head(layer, x):
        return (torch.einsum("bi,hiu->bhu", x, tensors[f"{layer}.kernel"]) + tensors[f"{layer}.bias"])[rows, heads]

    def convolved(x, number, **how):
        """Channels stay last, which oneDNN is quickest with."""
        side, kernel = CONVOLUTIONS[f"grid0.kernel{number}"], tensors[f"grid0.kernel{number}"]
        kernel = kernel.reshape(side, side, -1, kernel.shape[1]).permute(3, 2, 0, 1)
        kernel = kernel.contiguous(memory_format=torch.channels_last)
        return functional.conv2d(x.permute(0, 3, 1, 2), kernel, tensors[f"grid0.bias{number}"], **how).permute(
            0, 2, 3, 1
        )

    def gated(x, scale, shift):
        return torch.addcmul(shift, functional.rms_norm(x, x.shape[-1:], eps=1e-3), 1 + scale).relu()

    def normalised(x):
        return functional.layer_norm(x, x.shape[-1:], eps=1e-3)

    rows, ones = torch.arange(len(heads)), torch.ones(len(heads), 1)
    marks = (counts[..., None] - torch.arange(9)).clamp(0, 1).flatten(1)
    context = (dense("numbers", torch.cat([ones, marks / 2, counts.log1p() / 4], 1)) + by_head("item", ones)).relu()
    x = convolved(convolved(pictures.float() / 127.5 - 1, "", stride=4).relu(), 1, stride=2)
    gates = dense("grid0", context, 3)[:, None, None].chunk(4, -1)
    x = gated(x + convolved(gated(x, *gates[:2]), 2, padding=1), *gates[2:])
    x = normalised(dense("first", torch.cat([dense("grid0", x, 4).flatten(1), x.amax((1, 2)), context], 1)))
    scale, shift = dense("gate", context).chunk(2, 1)
    now = (x * (1 + scale) + shift).relu()
    written, candidates = dense("write", now).reshape(*stored.shape[:2], -1).chunk(2, 2)
    written = (written - torch.linspace(np.log(1.5), np.log(200), stored.shape[2])).sigmoid()
    kept = (1 - written) * (1 - restarts[..., None])
    states = written * candidates + (1 - written) * restarts[..., None] * stored
    for lag in (1, 2, 4, 8, 16):
        states = states + kept * functional.pad(states[:, :-lag], (0, 0, lag, 0))
        kept = kept * functional.pad(kept[:, :-lag], (0, 0, lag, 0))
    x = x + dense("third", dense("second", torch.cat([now, normalised(states.flatten(0, 1))], 1)).relu())
    x = normalised(x).relu()
    advantages = 0.1 * (dense("common", x) + by_head("advantage", x))
    return by_head("value", x) + advantages - advantages.amax(1, keepdim=True)


def loss(tensors, target, batch, settings):
    seen, history = [batch[name] for name in ("states", "counts", "heads")], (batch["stored"], batch["restarts"])
    q, later = network(tensors, *seen, *history), batch["later"]
    rows = later.shape[1]
    with torch.no_grad():
        later_q = network(target, *(x[:rows] for x in seen), *(x[: rows // x.shape[1]] for x in history))
        targets = (
            batch["rewards"] + batch["discounts"] * later_q[later].gather(2, q[later].argmax(2, keepdim=True))[..., 0]
        )
    errors = (q.gather(1, batch["actions"][:, None])[:rows, 0] - targets) * batch["has_later"]
    td = functional.huber_loss(errors, torch.zeros_like(errors), "none", settings["huber_delta"]).sum(0)
    cloning = functional.cross_entropy(q / settings["temperature"], batch["actions"], reduction="none")
    others = (q / settings["temperature"]).log_softmax(1) - 1e4 * functional.one_hot(batch["actions"], q.shape[1])
    imitation = batch["expert"] * cloning - settings["obedience"] * batch["disobedient"] * others.logsumexp(1)
    return settings["td_weight"] * (batch["weights"][:rows] * td).mean() + (batch["weights"] * imitation).mean()


def muon(momentum):
    is_wide = momentum.shape[0] < momentum.shape[1]
    x = momentum.T if is_wide else momentum
    x = torch.stack(x.chunk(1 if x.shape[1] % 128 else x.shape[1] // 128, 1))
    x = x * (x.square().sum((1, 2), keepdim=True) + 1e-24).rsqrt()
    gram, product = x.mT @ x, None
    for left in (3, 2, 1, 0):
        factor = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315) + 3.4445 * torch.eye(x.shape[2])
        product = factor if product is None else product @ factor
        gram = factor @ gram @ factor if left else gram
    x = torch.cat((x @ product).unbind(), 1) * (0.2 * x.shape[1] ** 0.5)
    return x.T if is_wide else x


@torch.no_grad()
def step(tensors, gradients, means, variances, corrections, settings):
    gradients = torch._foreach_add(gradients, [*tensors.values()], alpha=2 * settings["l2"])
    scale = (settings["max_gradient_norm"] / torch.stack(torch._foreach_norm(gradients)).norm()).clamp(max=1)
    for (name, tensor), gradient in zip(tensors.items(), gradients, strict=True):
        means[name].lerp_(gradient := gradient * scale, 1 - BETA1)
        if tensor.ndim == 2 and min(tensor.shape) >= 16 and not name.startswith(BY_HEAD):
            change = muon(gradient.lerp(means[name], BETA1))
        else:
            variances[name].lerp_(gradient.square(), 1 - BETA2)
            change = means[name] / corrections[0] / ((variances[name] / corrections[1]).sqrt() + 1e-7)
        tensor.mul_(1 - settings["rate"] * settings["weight_decay"]).sub_(change, alpha=settings["rate"])


def updates(path, compiled):
    """Its batch is ready in memory, where ours is drawn and read each time.

    Each call starts from the same parameters, or one batch would soon be fitted, and its gradients be subnormal.
    """
    case = dict(np.load(path))
    settings = {name: value.item() for name, value in case.items() if not value.ndim}
    batch = {name: torch.tensor(x.astype(int) if x.dtype == np.int32 else x) for name, x in case.items() if x.ndim}
    target = {name.split()[1]: value for name, value in batch.items() if name.startswith("before")}
    tensors = {name: tensor.clone().requires_grad_() for name, tensor in target.items()}
    means, variances = ({name: torch.zeros_like(tensor) for name, tensor in target.items()} for _ in range(2))
    find_loss, take_step = (torch.compile(function) if compiled else function for function in (loss, step))
    corrections = torch.tensor([1 - BETA1, 1 - BETA2])

    def update():
        with torch.no_grad():
            torch._foreach_copy_([*tensors.values()], [*target.values()])
        gradients = torch.autograd.grad(find_loss(tensors, target, batch, settings), [*tensors.values()])
        take_step(tensors, gradients, means, variances, corrections, settings)

    update()
    with_td = batch["heads"][: batch["later"].shape[1]].unique()
    for name, tensor in tensors.items():
        # The value of an item with no TD row has a gradient of rounding errors alone.
        ours, heads = batch[f"after {name}"], with_td if name.startswith("value") else slice(None)
        if (tensor - ours)[heads].norm() > 0.03 * (ours - target[name])[heads].norm():
            raise SystemExit(f"PyTorch's update of {name} is not forger's. Bring {__file__} up to date.")
    return update
