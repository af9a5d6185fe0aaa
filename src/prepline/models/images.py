"""Decode an image as a viewer shows it, at a fixed size."""

from __future__ import annotations

import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from prepline.errors import require

MAX_PIXELS = 2**27
MAX_SIZE = 1024
# Our own ways to make an image square, and then the crop modes of timm.
RESIZINGS = ("crop", "stretch", "pad", "center", "squash", "border")
INTERPOLATIONS = ("nearest", "bilinear", "bicubic", "box", "hamming", "lanczos")
# An image that is this many times as long as wide is cropped first, since scaling all of it could fill the memory.
_THIN = 50
# Pillow knows many more, of which some start other programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF")
UNREADABLE = (
    f"is not a readable JPEG, PNG, WebP, GIF, BMP or TIFF image of up to {MAX_PIXELS // 10**6} megapixels"
)


class View(NamedTuple):
    """How an image becomes a square of pixels.

    Attributes:
        folder: If not empty, paths are relative to it, and cannot leave it.
        resize: "crop" to the centre, "stretch", or "pad" with white. Or, as timm does, scale to `size / zoom` the
            shorter side ("center"), both sides ("squash") or the longer side ("border"), and keep the centre.
        zoom: The share of that side that cropping keeps.
        interpolation: The name of one of Pillow's filters.
    """

    folder: str
    size: int
    grey: bool
    resize: str
    zoom: float
    interpolation: str = "bicubic"

    @property
    def shape(self) -> tuple[int, int, int]:
        """Rows, columns and channels."""
        return self.size, self.size, 1 if self.grey else 3

    def pixels(self, source: str | bytes, border: Iterable[float] = (1, 1, 1)) -> np.ndarray | None:
        """The bytes of each pixel of the image at a path, or in some bytes; None if there is no such image.

        Args:
            border: The colour that "border" pads with, each channel from 0 to 1.
        """
        pillow, tools = require("PIL.Image", "embed"), require("PIL.ImageOps", "embed")
        try:
            file = io.BytesIO(source) if isinstance(source, bytes) else self._path(source)
            if file is None:
                return None
            with pillow.open(file, formats=_FORMATS) as stored:
                if stored.width * stored.height > MAX_PIXELS:
                    return None
                # A large JPEG decodes several times as fast at a fraction of its size.
                stored.draft(None, (4 * self.size, 4 * self.size))
                image = self._opaque(pillow, tools.exif_transpose(stored))
        except MemoryError:
            raise
        except Exception:  # Decoders raise errors of many kinds on damaged data.
            return None
        square, smooth = (self.size, self.size), pillow.Resampling[self.interpolation.upper()]
        if self.resize == "crop" or (self.resize == "center" and max(image.size) > _THIN * min(image.size)):
            image = tools.fit(image, square, smooth, bleed=(1 - self.zoom) / 2)
        else:
            sides = self._scaled(image.size)
            colour = tuple(round(255 * level) for level in border) if self.resize == "border" else "white"
            corner = [(self.size - n) // 2 if n < self.size else -round((n - self.size) / 2) for n in sides]
            scaled, image = image.resize(sides, smooth), pillow.new(image.mode, square, colour)
            image.paste(scaled, corner)
        return np.asarray(image).reshape(self.shape)

    def _scaled(self, sides: tuple[int, int]) -> list[int]:
        """The width and height that an image is scaled to, before it is cropped or padded about its centre."""
        length = self.size if self.resize in ("stretch", "pad") else int(self.size / self.zoom)
        if self.resize in ("stretch", "squash"):
            return [length, length]
        if self.resize == "center":
            return [length * side // min(sides) for side in sides]
        return [max(1, round(side * length / max(sides))) for side in sides]

    def _path(self, text: str) -> Path | None:
        path = Path(self.folder, text).resolve()
        inside = not self.folder or path.is_relative_to(Path(self.folder).resolve())
        # Reading a pipe or a device might never end.
        return path if inside and path.is_file() else None

    def _opaque(self, pillow: Any, image: Any) -> Any:
        if image.mode.startswith("I;16"):
            # Pillow would clip these at 255.
            image = pillow.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        elif image.mode in ("I", "F"):
            raise ValueError("32-bit samples have no agreed range")
        if image.has_transparency_data:
            image = pillow.alpha_composite(pillow.new("RGBA", image.size, "white"), image.convert("RGBA"))
        return image.convert("L" if self.grey else "RGB")
