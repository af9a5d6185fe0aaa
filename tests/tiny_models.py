"""Small models and images, built on the spot, for the tests that need no real model."""

import io

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from PIL import Image
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from prepline.models import graphs

VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "the", "sound", "is", "good", "bad", "it", "café"]


def text_model(folder, seed=0, positions=None):
    """A model whose state for a token is its row of a table, which is returned.

    With `positions`, it also looks up each token's place in a table of that length. Like MPNet, it counts no padding.
    """
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer = Tokenizer(models.WordLevel({word: at for at, word in enumerate(VOCABULARY)}, "[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing("[CLS] $A", special_tokens=[("[CLS]", 2)])
    tokenizer.save(str(folder / "tokenizer.json"))
    table = np.random.default_rng(seed).normal(size=(len(VOCABULARY), 4)).astype(np.float32)
    inputs = [
        helper.make_tensor_value_info(name, TensorProto.INT64, ["texts", "tokens"])
        for name in ("input_ids", "attention_mask")
    ]
    nodes = [helper.make_node("Gather", ["table", "input_ids"], ["words" if positions else "states"])]
    constants = {"table": table}
    if positions:
        constants |= {"axis": np.array(1), "by_place": np.zeros((positions + 1, 4), np.float32)}
        nodes += [
            helper.make_node("Sign", ["input_ids"], ["real"]),
            helper.make_node("CumSum", ["real", "axis"], ["places"]),
            helper.make_node("Gather", ["by_place", "places"], ["placed"]),
            helper.make_node("Add", ["words", "placed"], ["states"]),
        ]
    graph = helper.make_graph(
        nodes,
        "tiny",
        inputs,
        [helper.make_tensor_value_info("states", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(values, name) for name, values in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return table


def image_model(path):
    """A model that gives each channel's mean."""
    path.write_bytes(graphs.chain((3, 8, 8), [("GlobalAveragePool", [], {})]))
    return path


def encoded(pixels, form="PNG", **options):
    """An array, or an image, as the bytes of a file."""
    file = io.BytesIO()
    (Image.fromarray(pixels) if isinstance(pixels, np.ndarray) else pixels).save(file, form, **options)
    return file.getvalue()


def pictures(count):
    rng = np.random.default_rng(0)
    return [encoded(rng.integers(256, size=(6 + at % 5, 9, 3), dtype=np.uint8)) for at in range(count)]
