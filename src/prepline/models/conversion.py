"""Turn a pretrained timm network into an ONNX graph, without its classifier."""

from __future__ import annotations

import io
import warnings
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from prepline.errors import PreplineError, quote, require
from prepline.models import pretrained
from prepline.models.network import Network

_FILES = ("config.json", "model.safetensors")


class ImageModel(NamedTuple):
    """A graph, the input that it was trained on, and where it came from."""

    graph: bytes
    size: int
    zoom: float
    mean: Sequence[float]
    std: Sequence[float]
    revision: str
    checksum: str
    resize: str = "crop"
    interpolation: str = "bicubic"


def from_timm(model: str, revision: str) -> ImageModel:
    """Convert a model of the Hugging Face Hub, or a folder with the same files."""
    folder, commit = pretrained.locate(model, revision, _FILES)
    checksum = pretrained.checksum(*(pretrained.read(folder / name) for name in _FILES))
    return _convert(str(folder), commit, checksum)


@lru_cache(maxsize=2)  # Cross-validation fits many times.
def _convert(folder: str, commit: str, checksum: str) -> ImageModel:
    torch, timm = require("torch", "neural"), require("timm", "neural")
    file = io.BytesIO()
    try:
        with warnings.catch_warnings(action="ignore"), torch.random.fork_rng([]), torch.no_grad():
            module = timm.create_model(f"local-dir:{folder}", pretrained=True).eval()
            module.reset_classifier(0)
            config = timm.data.resolve_model_data_config(module)
            size = config["input_size"][-1]
            probe = torch.randn(1, 3, size, size, generator=torch.Generator().manual_seed(0))
            torch.onnx.export(module, (probe,), file, input_names=["image"], opset_version=18, dynamo=False)
            wanted = module(probe).numpy()
    except Exception as error:  # Any part of either library may refuse a model.
        raise PreplineError(
            f"the model cannot be converted: {quote(error, 300)}. Name a timm model, or an .onnx file."
        ) from error
    found = Network(file.getvalue())({"image": probe.numpy()})
    if not np.allclose(found, wanted, rtol=1e-3, atol=1e-3):
        raise PreplineError("the model gives other values once converted to ONNX. Choose another.")
    zoom, resizing = min(config["crop_pct"], 1.0), (config["crop_mode"], config["interpolation"])
    return ImageModel(file.getvalue(), size, zoom, config["mean"], config["std"], commit, checksum, *resizing)
