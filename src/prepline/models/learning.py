"""Train a small network with PyTorch: seeded, on a GPU if there is one, and stopped early."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from rich.console import Console
from rich.progress import Progress

from prepline.errors import PreplineError, require

_HELD_OUT = 0.2
_PATIENCE = 5
_STANDARD_ERRORS = 2.5
_RATE = 0.005
_LARGEST_BATCH = 1024
# A small table is passed over several times in an epoch, so that an epoch can make headway.
_LEAST_STEPS = 20


# The rows to train on, and those that are held out.
Split = tuple[np.ndarray, np.ndarray]


class Outcome(NamedTuple):
    """The epoch that was kept, and each held-out row's loss before training and after that epoch."""

    epoch: int
    before: np.ndarray
    after: np.ndarray


class Trainer:
    """One training run.

    Args:
        keys: For each row, a uniform number that its group shares. It decides which rows are held out,
            unless `split` does.
    """

    def __init__(
        self, keys: np.ndarray, epochs: int, random: np.random.Generator, split: Split | None = None
    ) -> None:
        self.torch = require("torch", "neural")
        self.device = "cuda" if self.torch.cuda.is_available() else "cpu"
        self._epochs, self._random = epochs, random
        distinct = np.unique(keys)
        if len(distinct) < 10:
            raise PreplineError(
                "it needs at least 10 different training rows or groups, since some are held out."
            )
        held = keys < distinct[int(len(distinct) * _HELD_OUT)]
        parts: Split = split or (np.flatnonzero(~held), np.flatnonzero(held))
        self.rows, self._held = parts
        self._witness = np.unique(keys[self._held], return_inverse=True)[1]

    def tensor(self, values: Any, dtype: Any = np.float32) -> Any:
        """Values on the device."""
        return self.torch.from_numpy(np.array(values, dtype)).to(self.device)

    def layer(self, *shape: int) -> tuple[Any, Any]:
        """Starting weights, outputs first, and biases. They come from our generator, and not PyTorch's."""
        bound = math.prod(shape[1:]) ** -0.5
        return self.parameter(self._random.uniform(-bound, bound, shape)), self.parameter(np.zeros(shape[0]))

    def parameter(self, values: Any) -> Any:
        """Values to be trained."""
        return self.tensor(values).requires_grad_()

    def run(
        self,
        label: str,
        parameters: Sequence[Any],
        losses: Callable[[np.ndarray], Any],
        penalty: Callable[[], Any] = float,
        batch: int = _LARGEST_BATCH,
    ) -> Outcome:
        """Minimize the rows' `losses`, and leave the parameters as they were at the best epoch."""
        optimizer = self.torch.optim.Adam(parameters, _RATE)
        batch = min(batch, max(32, len(self.rows) // _LEAST_STEPS))
        before = self.validate(losses, batch)
        best, kept = Outcome(0, before, before), [p.detach().clone() for p in parameters]
        with self._running(label) as report:
            for epoch in range(1, self._epochs + 1):
                for rows in self._batches(batch):
                    optimizer.zero_grad()
                    (losses(rows).mean() + penalty()).backward()
                    optimizer.step()
                after = self.validate(losses, batch)
                report(epoch, after.mean())
                if after.mean() < best.after.mean() * (1 - 1e-4):
                    best, kept = Outcome(epoch, before, after), [p.detach().clone() for p in parameters]
                elif epoch - best.epoch >= _PATIENCE:
                    break
        for parameter, values in zip(parameters, kept, strict=True):
            parameter.data = values
        return best

    def _batches(self, size: int) -> Iterator[np.ndarray]:
        pieces = -(-len(self.rows) // size)
        for _ in range(-(-_LEAST_STEPS // pieces)):
            yield from np.array_split(self._random.permutation(self.rows), pieces)

    def is_clear(self, gains: np.ndarray) -> bool:
        """Whether the held-out rows gain more than chance would give. A group is one witness."""
        totals = np.bincount(self._witness, gains)
        return bool(totals.mean() > _STANDARD_ERRORS * totals.std(ddof=1) / math.sqrt(len(totals)))

    def validate(self, losses: Callable[[np.ndarray], Any], size: int = _LARGEST_BATCH) -> np.ndarray:
        """Each held-out row's loss."""
        with self.torch.no_grad():
            pieces = np.array_split(self._held, -(-len(self._held) // size))
            return np.concatenate([array(losses(rows)) for rows in pieces])

    @contextmanager
    def _running(self, label: str) -> Iterator[Callable[[int, float], None]]:
        console = Console(stderr=True)
        with (
            self.torch.enable_grad(),
            self.torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True),
            Progress(console=console, transient=True, disable=not console.is_terminal) as progress,
        ):
            task = progress.add_task(label, total=self._epochs)
            yield lambda epoch, loss: progress.update(
                task, completed=epoch, description=f"{label}: held-out loss {loss:.4g}"
            )


def array(tensor: Any) -> np.ndarray:
    """A tensor as float64 on the host."""
    return tensor.detach().cpu().numpy().astype(np.float64)
