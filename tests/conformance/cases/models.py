import tempfile
from pathlib import Path

import prepline as pp
from tests import tiny_models
from tests.conformance.case import LEVELS, NUMBERS, POSITIVE, WHOLE, Case
from tests.conformance.cases.words import TEXT

_scratch = tempfile.TemporaryDirectory()
_folder = Path(_scratch.name)
tiny_models.text_model(_folder)
(_folder / "glove.txt").write_text("the 0.5 1\nsound -2 0.25\ngood 3 1\n")
_pictures = tiny_models.pictures(14)
for _at, _picture in enumerate(_pictures):
    (_folder / f"{_at}.png").write_bytes(_picture)
BYTES = {"photo": [*_pictures, None]}
PATHS = {"photo": [*(f"{at}.png" for at in range(14)), None]}
BROKEN = {"photo": [b"not an image", _pictures[0][:60], "glove.txt", "../0.png", "a\0b"]}


class ModelCase(Case):
    """Its name leaves out the folder, which differs from process to process."""

    @property
    def name(self):
        return "+".join(repr(step).replace(_scratch.name, "") for step in self.steps)[:110]


def case(step, columns, **options):
    return ModelCase([step], columns, **{"tolerance": 1e-5, "novel": BROKEN, **options})


CASES = [
    case(pp.EmbedText(model=_folder), TEXT),
    case(pp.EmbedText(model=_folder, bundle=True, pooling="first", normalize=False, max_tokens=4), TEXT),
    case(pp.EmbedText(vectors=_folder / "glove.txt"), TEXT, tolerance=1e-9),
    case(pp.Pixels(size=2), BYTES, tolerance=1e-9),
    case(pp.Pixels("photo", size=3, grey=True, resize="pad", folder=_folder), PATHS, tolerance=1e-9),
    case(pp.Tiles("photo", grid=1, pool="max", resize="stretch", folder=_folder), PATHS),
    case(pp.EmbedImage(model=tiny_models.image_model(_folder / "image.onnx")), BYTES),
    case(pp.Autoencoder("photo", size=8, width=2, epochs=1), BYTES),
    Case([pp.Autoencoder(hidden=4, epochs=1)], {"x": NUMBERS, "p": POSITIVE, "w": WHOLE}),
    Case(
        [pp.EmbedCategory(["c", "w"], epochs=3, min_count=35)], {"c": LEVELS, "w": WHOLE}, "price", rows=400
    ),
    Case([pp.EmbedCategory(tokens=True, epochs=3, width=2)], TEXT, "grade", rows=400),
]
