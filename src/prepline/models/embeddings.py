"""Learn a vector for each level of some columns, from a network that predicts the target with them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from prepline.models.learning import Outcome, Trainer, array

_HIDDEN = 64
# The pull of each vector toward zero, in rows: it fades as a level's own rows outweigh it.
_SHRINK = 1.0


def learn_embeddings(
    trainer: Trainer, shares: Sequence[Any], widths: Sequence[int], targets: np.ndarray, task: str
) -> tuple[list[np.ndarray], Outcome]:
    """For each column, a table of vectors. It is all zeros unless it clearly helps on held-out rows.

    Args:
        shares: For each column, a CSR matrix of rows by levels.
        targets: A standardized number, the indicator of one class of two, or an indicator for each class.
    """
    torch, nn = trainer.torch, trainer.torch.nn.functional
    # Vectors start at zero, so one holds what the target taught and no noise that would tell levels apart.
    tables = [
        trainer.parameter(np.zeros((s.shape[1], width))) for s, width in zip(shares, widths, strict=True)
    ]
    first, direct = trainer.layer(_HIDDEN, sum(widths)), trainer.layer(targets.shape[1], sum(widths))
    last = trainer.layer(targets.shape[1], _HIDDEN)[0]
    mean = targets[trainer.rows].mean(axis=0)
    odds = np.clip(mean, 1e-6, 1) / (np.clip(1 - mean, 1e-6, 1) if task == "binary" else 1)
    prior, truth = trainer.tensor(mean if task == "regression" else np.log(odds)), trainer.tensor(targets)
    loss = {
        "regression": nn.mse_loss,
        "binary": nn.binary_cross_entropy_with_logits,
        "multiclass": nn.cross_entropy,
    }[task]

    def vectors(matrix: Any, table: Any) -> Any:
        places, starts = (
            trainer.tensor(matrix.indices, np.int64),
            trainer.tensor(matrix.indptr[:-1], np.int64),
        )
        return nn.embedding_bag(
            places, table, starts, mode="sum", per_sample_weights=trainer.tensor(matrix.data)
        )

    def losses(rows: np.ndarray) -> Any:
        joined = torch.cat([vectors(s[rows], table) for s, table in zip(shares, tables, strict=True)], dim=1)
        out = prior + nn.linear(joined, *direct) + nn.linear(nn.linear(joined, *first).relu(), last)
        return loss(out, truth[rows], reduction="none").ravel()

    def penalty() -> Any:
        return (
            _SHRINK / len(trainer.rows) * sum(p.square().sum() for p in [*tables, first[0], direct[0], last])
        )

    outcome = trainer.run("EmbedCategory", [*tables, *first, *direct, last], losses, penalty)
    learned = [array(table) for table in tables]
    # A column that tells nothing still gets vectors, which hold the noise of the target. So each must show
    # that held-out rows do worse when all its levels have their mean vector.
    for matrix, table, values in zip(shares, tables, learned, strict=True):
        mean_vector = np.asarray(matrix.sum(axis=0)) @ values / max(matrix.sum(), 1)
        table.data = trainer.tensor(np.broadcast_to(mean_vector, values.shape))
        gains = trainer.validate(losses) - outcome.after
        table.data = trainer.tensor(values)
        if not trainer.is_clear(gains):
            values[:] = 0
    return learned, outcome
