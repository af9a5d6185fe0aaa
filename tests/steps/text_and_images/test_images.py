import os

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import prepline as pp
from prepline.models import images
from tests import tiny_models
from tests.tiny_models import encoded

SQUARE = np.random.default_rng(0).integers(256, size=(4, 4, 3), dtype=np.uint8)


def features(step, source):
    return pp.Recipe([step]).fit({"photo": [source]}).apply_row({"photo": source})


def test_an_image_is_turned_as_its_exif_says():
    exif = Image.Exif()
    exif[0x0112] = 6
    found = features(pp.Pixels(size=4), encoded(SQUARE, exif=exif))
    assert found.tolist() == (np.rot90(SQUARE, -1) / 255).ravel().tolist()


@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        (encoded(Image.new("L", (3, 5), 51)), [0.2] * 3),
        (encoded(np.full((2, 2), 51 * 257, np.uint16)), [0.2] * 3),
        (encoded(Image.new("RGBA", (2, 2), (0, 0, 255, 204))), [0.2, 0.2, 1]),
        (encoded(Image.new("LA", (2, 2), (0, 0))), [1] * 3),
        (encoded(Image.new("P", (2, 2), 0), transparency=0), [1] * 3),
        (encoded(Image.new("CMYK", (2, 2), (255, 0, 0, 0)), "TIFF"), [0, 1, 1]),
    ],
    ids=["grey", "16 bits", "alpha", "grey alpha", "palette", "cmyk"],
)
def test_every_mode_becomes_colour_on_white(source, wanted):
    assert features(pp.Pixels(size=1), source) == pytest.approx(wanted)


@pytest.mark.parametrize(("resize", "mean"), [("crop", 0), ("stretch", 0), ("pad", 0.75)])
def test_a_thin_image_is_resized(resize, mean):
    assert features(pp.Pixels(size=4, resize=resize), encoded(Image.new("L", (900, 1)))).mean() == mean


def test_unreadable_oversized_and_outside_images_reject_their_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(images, "MAX_PIXELS", 16)
    (folder := tmp_path / "photos").mkdir()
    files = {"good": encoded(SQUARE), "cut": encoded(SQUARE)[:50], "large": encoded(Image.new("L", (17, 1)))}
    for name, content in {**files, "../outside": files["good"], "ppm": encoded(SQUARE, "PPM")}.items():
        (folder / name).write_bytes(content)
    os.mkfifo(folder / "pipe")
    (folder / "link").symlink_to(tmp_path / "outside")
    bad = ["cut", "large", "absent", ".", "pipe", "ppm", "link", "../outside", str(tmp_path / "outside")]
    table = {"photo": ["good", None, *bad]}
    with pytest.warns(pp.PreplineWarning, match="9 rows"):
        prep = pp.Recipe([pp.Pixels("photo", size=1, folder=folder)]).fit(table)
    kept, rejected = prep.screen(table)
    assert kept["photo_0"].is_null().to_list() == [False, True]
    assert rejected["value"].to_list() == bad
    assert rejected["reason"][0].startswith("is not a readable")


@pytest.mark.parametrize("pool", ["mean", "max"])
def test_tiles_pool_sobel_edges(pool):
    pixels = np.random.default_rng(1).integers(256, size=(34, 34, 3), dtype=np.uint8)
    prep = pp.Recipe([pp.Tiles(grid=2, pool=pool)]).fit({"photo": [encoded(pixels)]})
    found = prep.apply({"photo": [encoded(pixels)]}).row(0, named=True)
    grey = pixels / 255 @ [0.299, 0.587, 0.114]
    planes = {
        "green": pixels[..., 1] / 255,
        "e": ndimage.sobel(grey, 1) / 4,
        "n": -ndimage.sobel(grey, 0) / 4,
    }
    for name, plane in planes.items():
        wanted = getattr(np, pool)(np.maximum(plane, 0)[1:17, 17:33])
        assert found[f"photo_{name}_0_1"] == pytest.approx(wanted, abs=1e-5)


def test_an_onnx_file_gets_standardized_channels(tmp_path):
    step = pp.EmbedImage(
        model=tiny_models.image_model(tmp_path / "m.onnx"), mean=(0, 0.5, 1), std=(1, 0.5, 2)
    )
    assert features(step, encoded(Image.new("RGB", (20, 9), (255, 0, 0)))) == pytest.approx([1, -1, -0.5])


def test_the_default_network_agrees_with_timm(data):
    import timm
    import torch

    paths = [str(path) for path in sorted((data / "flowers").glob("*/*.jpg"))[::30]]
    module = timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(module))
    with torch.no_grad():
        wanted = module(torch.stack([transform(Image.open(path).convert("RGB")) for path in paths])).numpy()
    found = pp.Recipe([pp.EmbedImage("photo")]).fit_adjust({"photo": paths})[1].to_numpy()
    cosines = (found * wanted).sum(axis=1) / np.linalg.norm(found, axis=1) / np.linalg.norm(wanted, axis=1)
    assert cosines.min() > 0.9999


@pytest.mark.parametrize(
    ("mode", "interpolation"), [("center", "bilinear"), ("squash", "bicubic"), ("border", "lanczos")]
)
def test_a_timm_model_sees_an_image_as_its_config_says(tmp_path, mode, interpolation):
    import timm
    import torch

    torch.manual_seed(0)
    config = {"input_size": (3, 32, 32), "crop_pct": 0.875, "crop_mode": mode, "interpolation": interpolation}
    module = timm.create_model("test_convnext", pretrained_cfg_overlay=config).eval()
    timm.models._hub.save_for_hf(module, tmp_path, safe_serialization=True)
    module.reset_classifier(0)
    rng = np.random.default_rng(0)
    photos = [rng.integers(256, size=(*sides, 3), dtype=np.uint8) for sides in [(50, 81), (97, 40), (20, 20)]]
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(module))
    with torch.no_grad():
        wanted = module(torch.stack([transform(Image.fromarray(photo)) for photo in photos])).numpy()
    recipe = pp.Recipe([pp.EmbedImage(model=tmp_path)])
    found = recipe.fit_adjust({"photo": list(map(encoded, photos))})[1].to_numpy()
    np.testing.assert_allclose(found, wanted, atol=1e-4)


def test_paths_must_be_named():
    with pytest.raises(pp.PreplineError, match="Name the column"):
        features(pp.Pixels(), "a.png")
