"""Features of images, from a column of paths or bytes."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from prepline.errors import PreplineError, quote
from prepline.models import conversion, graphs, pretrained
from prepline.models.images import MAX_SIZE, View
from prepline.models.network import network
from prepline.program import BYTES, CATEGORY, Expr
from prepline.program.primitives.models import image_features
from prepline.steps.base import Finite
from prepline.steps.column import Block, Built, ColumnStep
from prepline.steps.selectors import Selector
from prepline.steps.table import Table

Size = Annotated[int, Field(ge=1, le=MAX_SIZE)]
_Spread = Annotated[float, Field(ge=1e-6, allow_inf_nan=False)]
_IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def read_images(table: Table, name: str) -> Expr:
    """A column of paths or bytes."""
    # A column that is empty in training has no kind of its own, and is taken for paths.
    x = table.read(name, CATEGORY if table.training.inputs.storage.get(name) == "empty" else None)
    if x.kind not in (CATEGORY, BYTES):
        raise PreplineError(f"column {quote(name)} is of kind {x.kind}, and an image is a path or bytes.")
    return x


def seen_as(
    x: Expr, view: View, graph: bytes = b"", mean: Sequence[float] = (), std: Sequence[float] = ()
) -> Expr:
    """An image's pixels, or what a graph makes of them."""
    if view.folder and not Path(view.folder).is_dir():
        raise PreplineError(f"there is no folder {quote(view.folder, 300)}.")
    blank, channels = np.zeros(view.shape), view.shape[2]
    width = (network(graph).of_image(blank) if graph else blank).size
    return image_features(
        x, **view._asdict(), mean=mean or [0] * channels, std=std or [1] * channels, graph=graph, width=width
    )


class _ImageStep(ColumnStep):
    """A step for images. Left to itself it takes the columns of bytes, since any text might be a path."""

    folder: str | None = None
    resize: Literal["crop", "stretch", "pad"] | None = None

    natural = Selector("binary")

    def chosen(self, table: Table) -> dict[str, Expr]:
        if not (names := table.select(self.columns, self.natural)) and self.columns is None:
            raise PreplineError("no column holds bytes. Name the column of paths.")
        return {name: read_images(table, name) for name in names}

    def view(self, size: int, grey: bool = False) -> View:
        return View(self.folder or "", size, grey, self.resize or "crop", 1.0)


class Pixels(_ImageStep):
    """An image resized to a square and flattened, row by row, with each channel from 0 to 1.

    The image is turned as its EXIF data say, and anything transparent is laid on white. One that is
    unreadable or over 134 megapixels rejects its row, and a missing one gives missing features. The same
    holds for every step that reads images. Needs the extra `embed`.

    Args:
        size: The side of the square.
        grey: One channel, in place of red, green and blue.
        resize: "crop" to the centre (the default), "stretch", or "pad" with white.
        folder: Paths are relative to this folder, and one that leads out of it rejects its row.

    Examples:
        >>> red = bytes.fromhex("47494638376101000100800000ff00000000002c00000000010001000002024401003b")
        >>> pp.Recipe([pp.Pixels("photo", size=1)]).fit({"photo": [red]}).apply_row({"photo": red})
        array([1., 0., 0.])
    """

    size: Size = 32
    grey: bool = False

    def build(self, x: Expr, seen: None) -> Built:
        return Block(seen_as(x, self.view(self.size, self.grey)))


class Tiles(_ImageStep):
    """An image's colours and edges, pooled in each tile of a grid: `<column>_<filter>_<row>_<column>`.

    The filters are fixed 3 x 3 convolutions: red, green, blue, and the rise in brightness toward each of eight
    directions (e, se, s and so on). Images are read as `Pixels` reads them. Needs the extra `embed`.

    Args:
        grid: The number of tiles along each side. The image is resized to 16 pixels a tile.
        pool: Take each filter's "mean" or "max" in a tile.
        resize: "crop" to the centre (the default), "stretch", or "pad" with white.
        folder: Paths are relative to this folder, and one that leads out of it rejects its row.

    Examples:
        >>> red = bytes.fromhex("47494638376101000100800000ff00000000002c00000000010001000002024401003b")
        >>> pp.Recipe([pp.Tiles("photo", grid=1)]).fit({"photo": [red]}).features[2:5]
        ['photo_blue_0_0', 'photo_e_0_0', 'photo_se_0_0']
    """

    grid: Annotated[int, Field(ge=1, le=32)] = 4
    pool: Literal["mean", "max"] = "mean"

    def build(self, x: Expr, seen: None) -> Built:
        view, places = self.view(self.grid * graphs.TILE + 2), list(np.ndindex(self.grid, self.grid))
        suffixes = [f"{name}_{row}_{column}" for name in graphs.TILE_FILTERS for row, column in places]
        return Block(seen_as(x, view, graphs.tiles(self.grid, self.pool)), suffixes)


class EmbedImage(_ImageStep):
    """What a pretrained network sees in an image: the input of its last layer, `<column>_0` onward.

    The network is converted to ONNX at fit, which needs the extra `neural`, and is stored in the `.prep`
    file, so applying needs only `embed`. It computes in float32, so machines may differ by 1e-5. Images are
    read as `Pixels` reads them.

    Args:
        model: A timm model on the Hugging Face Hub, or a folder with its `config.json` and
            `model.safetensors`. Or an `.onnx` file that takes one image, channels first, and whose first
            output is used as it is.
        revision: The branch, tag or commit to fit with.
        size: The side of the input, for an `.onnx` file that does not fix it.
        mean: What to subtract from each channel, once it runs from 0 to 1. By default what the model was
            trained with, which for an `.onnx` file is taken to be ImageNet's.
        std: What then to divide it by.
        resize: "crop" to the centre, "stretch", or "pad" with white. By default a timm model's own crop mode. Its
            own interpolation is used in any case.
        folder: Paths are relative to this folder, and one that leads out of it rejects its row.

    Examples:
        >>> pp.EmbedImage("photo", model="timm/resnet50.a1_in1k", folder="photos")
        EmbedImage('photo', folder='photos', model='timm/resnet50.a1_in1k')
    """

    model: str = "timm/resnet18.a1_in1k"
    revision: str | None = None
    size: Size | None = None
    mean: tuple[Finite, Finite, Finite] | None = None
    std: tuple[_Spread, _Spread, _Spread] | None = None

    def build(self, x: Expr, seen: None) -> Built:
        revision = pretrained.first_revision(self.model, self.revision)
        model = self._file() if self.model.endswith(".onnx") else conversion.from_timm(self.model, revision)
        resize = self.resize or model.resize
        view = View(
            self.folder or "", self.size or model.size, False, resize, model.zoom, model.interpolation
        )
        features = seen_as(x, view, model.graph, self.mean or model.mean, self.std or model.std)
        self.learned(model=self.model, revision=model.revision, checksum=model.checksum, width=features.width)
        return Block(features)

    def _file(self) -> conversion.ImageModel:
        graph = pretrained.read(Path(self.model))
        sides = [side for shape in network(graph).inputs.values() for side in shape[-1:]]
        size = sides[0] if sides and isinstance(sides[0], int) else 224
        return conversion.ImageModel(graph, size, 1.0, *_IMAGENET, "", pretrained.checksum(graph))
