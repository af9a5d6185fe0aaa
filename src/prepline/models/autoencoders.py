"""Learn a short code from which a row, or an image, can be rebuilt."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np

from prepline.models import graphs
from prepline.models.learning import Outcome, Trainer, array

_CHANNELS = (3, 16, 32, 32)
# Each convolution halves the side of the image.
SHRINKAGE = 2 ** (len(_CHANNELS) - 1)
# The encoder of images takes (pixel / 255 - PIXEL_MEAN) / PIXEL_STD.
PIXEL_MEAN, PIXEL_STD = 0.5, 0.25


def learn_dense(
    trainer: Trainer, values: np.ndarray, hidden: int, width: int
) -> tuple[list[np.ndarray], Outcome]:
    """The encoder's two matrices, with a ReLU between them. The last row of each is its bias."""
    linear, rows_in = trainer.torch.nn.functional.linear, trainer.tensor(values)
    sizes = (values.shape[1], hidden, width, hidden, values.shape[1])
    layers = [trainer.layer(after, before) for before, after in pairwise(sizes)]

    def losses(rows: np.ndarray) -> Any:
        code = linear(linear(x := rows_in[rows], *layers[0]).relu(), *layers[1])
        return (linear(linear(code, *layers[2]).relu(), *layers[3]) - x).square().mean(dim=1)

    outcome = trainer.run("Autoencoder", [p for layer in layers for p in layer], losses)
    return [np.vstack([array(weights).T, array(bias)]) for weights, bias in layers[:2]], outcome


def learn_convolutional(trainer: Trainer, images: np.ndarray, width: int) -> tuple[bytes, Outcome]:
    """The encoder as an ONNX graph, from images of bytes."""
    nn, size = trainer.torch.nn.functional, images.shape[1]
    stored, core = trainer.tensor(images.transpose(0, 3, 1, 2), np.uint8), size // SHRINKAGE
    flat = _CHANNELS[-1] * core**2
    down = [trainer.layer(after, before, 3, 3) for before, after in pairwise(_CHANNELS)]
    narrow, widen = trainer.layer(width, flat), trainer.layer(flat, width)
    # Each gives four times its channels, which are then spread over twice the side.
    up = [trainer.layer(4 * after, before, 3, 3) for before, after in pairwise(_CHANNELS[::-1])]

    def losses(rows: np.ndarray) -> Any:
        x = y = (stored[rows] / 255 - PIXEL_MEAN) / PIXEL_STD
        for layer in down:
            y = nn.conv2d(y, *layer, stride=2, padding=1).relu()
        y = nn.linear(nn.linear(y.flatten(1), *narrow), *widen).view(y.shape)
        for layer in up:
            y = nn.pixel_shuffle(nn.conv2d(y.relu(), *layer, padding=1), 2)
        return (y - x).square().mean(dim=(1, 2, 3))

    parameters = [p for layer in [*down, narrow, widen, *up] for p in layer]
    outcome = trainer.run("Autoencoder", parameters, losses, batch=64)
    encoder: list[graphs.Layer] = []
    for layer in down:
        encoder += [
            ("Conv", [array(p) for p in layer], {"strides": [2, 2], "pads": [1] * 4}),
            ("Relu", [], {}),
        ]
    encoder += [("Flatten", [], {}), ("Gemm", [array(p) for p in narrow], {"transB": 1})]
    return graphs.chain((3, size, size), encoder), outcome
