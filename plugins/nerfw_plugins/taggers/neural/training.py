"""The training loop of the neural members: batching, early stopping and resuming."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from time import monotonic
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
import torch
from safetensors.torch import load, save
from torch import Tensor, nn

from nerfw.io.atomic import atomic_file
from nerfw.io.cache import digest_of
from nerfw.native.arrays import Ints
from nerfw.plugin import ConfigError, Context, State, log, progress
from nerfw_plugins.taggers.neural.options import TrainingOptions
from nerfw_plugins.taggers.neural.sequences import by_length

_LONG_SENTENCE = 256
"""A batch of longer sentences has fewer of them, which bounds its memory."""
_MAX_GRADIENT = 5.0


@dataclass(frozen=True)
class Task:
    """What a member wants trained."""

    build: Callable[[], nn.Module]
    loss: Callable[[nn.Module, Ints], Tensor]
    """The network's summed loss on some sentences, by their numbers."""
    sentence_bounds: Ints
    dev_f1: Callable[[State], float] | None
    """Of some weights. Without it, training runs all its epochs."""
    data: Iterable[Any]
    """The arrays that training reads. A checkpoint is resumed only if they are the same."""
    batch_tokens: int | None = None
    """The most tokens of a batch, padding included."""


def train(task: Task, options: TrainingOptions, context: Context) -> State:
    """The trainable weights by name: of the epoch that was best on dev, or else of the last."""
    device = _device(options)
    checkpoint = _checkpoint_path(task, options, context)
    with scoped_settings(device, context.jobs):
        torch.manual_seed(context.seed)
        run = _Run(task, options, device)
        log.info("Device: %s, in %s.", device, "bfloat16" if run.bfloat16 else "float32")
        if checkpoint is None:
            log.info("With --cache DIR, an interrupted training would resume.")
        elif checkpoint.exists():
            run.resume(checkpoint)
        while not run.is_over:
            began = monotonic()
            loss = run.epoch(context.seed)
            if checkpoint:
                run.save(checkpoint)
            f1 = f", dev F1 {100 * run.history[-1]:.2f}" if task.dev_f1 else ""
            log.info(
                "Epoch %d: loss %.3f%s, %.0f s.", len(run.history), loss, f1, monotonic() - began
            )
    if task.dev_f1:
        log.info("Keeping the best epoch's weights, with dev F1 %.2f.", 100 * max(run.history))
    if checkpoint:
        checkpoint.unlink(missing_ok=True)
    return _arrays(run.best)


def _device(options: TrainingOptions) -> torch.device:
    if options.device != "cpu" and torch.cuda.is_available():
        return torch.device("cuda", torch.cuda.current_device())
    if options.device == "cuda":
        raise ConfigError(
            "torch finds no CUDA GPU. Install a CUDA build of torch, or --set tagger.device=cpu."
        )
    return torch.device("cpu")


class _Run:
    """All that changes in training. Each epoch has its own seed, so a resumed run is the same."""

    def __init__(self, task: Task, options: TrainingOptions, device: torch.device) -> None:
        self.task, self.options = task, options
        self.network = task.build().to(device)
        self.weights = {name: p for name, p in self.network.named_parameters() if p.requires_grad}
        self.optimizer = torch.optim.Adam(self.weights.values(), fused=True)
        self.mean, self.best = _copy(self.weights), _copy(self.weights)
        self.history: list[float] = []
        self.updates = 0
        self.bfloat16 = (
            options.bfloat16 and device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
        )

    @property
    def is_over(self) -> bool:
        # Patience starts once the network has found its first entity.
        waited = len(self.history) - 1 - int(np.argmax(self.history)) if any(self.history) else 0
        return len(self.history) >= self.options.max_epochs or waited >= self.options.patience > 0

    def _rate(self, epochs: float) -> float:
        """After so many epochs."""
        options = self.options
        warmth = min(1, (self.updates + 1) / (options.warmup + 1))
        if options.patience:
            return options.learning_rate * options.decay ** int(epochs) * warmth
        return options.learning_rate * min(1, 2 * (1 - epochs / options.max_epochs)) * warmth

    def epoch(self, seed: int) -> float:
        """Train and score one more epoch. Give its loss per sentence."""
        number = len(self.history)
        random = np.random.default_rng([seed, number])
        torch.manual_seed(int(random.integers(2**63)))
        batches = _batches(self.task, self.options, random)
        total = 0.0
        with progress(f"Epoch {number + 1}", len(batches)) as advance:
            for done, sentences in enumerate(batches):
                total += self._update(sentences, self._rate(number + done / len(batches)))
                advance(1)
        self.history.append(self.task.dev_f1(_arrays(self.mean)) if self.task.dev_f1 else 0.0)
        if self.history[-1] == max(self.history):
            self.best = _copy(self.mean)
        return total / sum(map(len, batches))

    def _update(self, sentences: Ints, rate: float) -> float:
        with torch.autocast("cpu", torch.bfloat16, enabled=self.bfloat16):
            loss = self.task.loss(self.network, sentences)
        if not np.isfinite(value := loss.item()):
            raise ConfigError("Training diverged. Give a lower --set tagger.learning_rate.")
        self.optimizer.zero_grad()
        (loss / self.options.batch_size).backward()
        nn.utils.clip_grad_norm_(self.weights.values(), _MAX_GRADIENT, foreach=True)
        self.optimizer.param_groups[0]["lr"] = rate
        self.optimizer.step()
        with torch.no_grad():
            share = 1 / (1 + self.options.averaging * self.updates)
            torch._foreach_lerp_(list(self.mean.values()), list(self.weights.values()), share)
        self.updates += 1
        return value

    def save(self, path: Path) -> None:
        groups: dict[str, Any] = {"weights": self.weights, "mean": self.mean, "best": self.best}
        groups |= {f"adam.{n}": s for n, s in self.optimizer.state_dict()["state"].items()}
        groups["run"] = {
            "history": torch.tensor(self.history, dtype=torch.float64),
            "updates": torch.tensor(self.updates),
        }
        # Serialising takes two copies, so one group at a time.
        with atomic_file(path) as file, ZipFile(file, "w") as archive:
            for group, members in groups.items():
                tensors = {name: tensor.detach().cpu() for name, tensor in members.items()}
                archive.writestr(group, save(tensors))

    def resume(self, path: Path) -> None:
        try:
            with ZipFile(path) as archive:
                groups = {group: load(archive.read(group)) for group in archive.namelist()}
        except BadZipFile:
            log.warning("The checkpoint %s is damaged, so training starts again.", path)
            return
        for group, tensors in ("weights", self.weights), ("mean", self.mean), ("best", self.best):
            for name, tensor in groups.pop(group).items():
                tensors[name].detach().copy_(tensor)
        run = groups.pop("run")
        self.history, self.updates = run["history"].tolist(), int(run["updates"])
        adam = {int(group.removeprefix("adam.")): state for group, state in groups.items()}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": adam})
        log.info("Resuming after epoch %d.", len(self.history))


def _batches(task: Task, options: TrainingOptions, random: np.random.Generator) -> list[Ints]:
    """Batches of sentences of like length, in random order."""
    batches: list[Ints] = []
    lengths, size = np.diff(task.sentence_bounds), options.batch_size
    while len(batches) < options.min_updates:
        # The noise gives a sentence other company in each pass.
        noisy = lengths * random.uniform(1, 1.1, len(lengths))
        groups = list(by_length(noisy, most=size, area=task.batch_tokens or size * _LONG_SENTENCE))
        batches += [groups[number] for number in random.permutation(len(groups))]
    return batches


def _checkpoint_path(task: Task, options: TrainingOptions, context: Context) -> Path | None:
    if context.cache is None:
        return None
    data = [sha256(array.tobytes()).hexdigest() for array in task.data]
    # Without early stopping, the number of epochs sets the rate.
    free = {"device", "bfloat16"} | ({"max_epochs", "patience"} if options.patience else set())
    key = digest_of([data, options.model_dump(exclude=free), context.seed])
    return context.cache / f"checkpoint-{key[:32]}.zip"


@contextmanager
def scoped_settings(device: torch.device, jobs: int) -> Iterator[None]:
    """Leave the caller's random state and torch settings as they were."""
    threads, on_gpu = torch.get_num_threads(), device.type == "cuda"
    # Unless told not to, a GPU adds up gradients in any order, and a seed would not fix the model.
    needs_order = on_gpu and not torch.are_deterministic_algorithms_enabled()
    torch.set_num_threads(jobs)
    if needs_order:
        torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        with torch.random.fork_rng([device] if on_gpu else []):
            yield
    finally:
        torch.set_num_threads(threads)
        if needs_order:
            torch.use_deterministic_algorithms(False)


def _copy(tensors: dict[str, Any]) -> dict[str, Tensor]:
    return {name: tensor.detach().clone() for name, tensor in tensors.items()}


def _arrays(tensors: dict[str, Tensor]) -> State:
    return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
