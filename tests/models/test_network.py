import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import prepline as pp
from prepline.models.network import Network


def model(nodes, constants=()):
    out = helper.make_tensor_value_info("y", TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "g", [], [out], constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)


@pytest.mark.parametrize("place", ["initializer", "attribute", "subgraph"])
def test_a_graph_cannot_read_other_files(tmp_path, monkeypatch, place):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "weights").write_bytes(np.float32([1, 2]).tobytes())
    tensor = numpy_helper.from_array(np.float32([0, 0]), "w")
    onnx.external_data_helper.set_external_data(tensor, "weights")
    tensor.ClearField("raw_data")
    built = model([helper.make_node("Identity", ["w"], ["y"])], [tensor])
    if place == "attribute":
        built = model([helper.make_node("Constant", [], ["y"], value=tensor)])
    elif place == "subgraph":
        choice = helper.make_node("If", ["c"], ["y"], then_branch=built.graph, else_branch=built.graph)
        built = model([choice], [numpy_helper.from_array(np.array(True), "c")])
    with pytest.raises(pp.PreplineError, match="other files"):
        Network(built.SerializeToString())


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (b"\xff\xff", "not an ONNX graph"),
        (b"", "cannot load"),
        (model([helper.make_node("Loop", [], ["y"])]).SerializeToString(), "not allowed"),
        (
            model([helper.make_node("Own", [], ["y"], domain="org.example")]).SerializeToString(),
            "not allowed",
        ),
    ],
    ids=["noise", "empty", "loop", "custom"],
)
def test_other_graphs_that_are_refused(graph, message):
    with pytest.raises(pp.PreplineError, match=message):
        Network(graph)
