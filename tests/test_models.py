import shutil

import numpy as np
import onnx
import pytest

from faceocc_stream import models as model_files
from faceocc_stream.errors import FaceoccError
from faceocc_stream.faces import WHOLE
from faceocc_stream.identify.look import Look
from faceocc_stream.identify.recogniser import Recogniser
from faceocc_stream.settings.options import Recognition
from tests.watching import face


def test_missing_models_name_the_way_out(tmp_path):
    with pytest.raises(model_files.ModelsUnavailable, match="FACEOCC_MODELS") as caught:
        model_files.require(Recognition(models=tmp_path))
    assert "classic" not in str(caught.value)
    model_files.require(Recognition(models=tmp_path, profile="classic"))


def test_a_changed_file_is_refused(models, tmp_path):
    shutil.copyfile(models / model_files.SFACE.name, tmp_path / model_files.YUNET.name)
    with pytest.raises(FaceoccError, match="SHA-256"):
        model_files.load_detector(Recognition(models=tmp_path))


def test_a_file_that_is_no_network_is_refused(tmp_path):
    (tmp_path / "own.onnx").write_text("not a network")
    with pytest.raises(FaceoccError, match=r"own\.onnx is not an ONNX network"):
        model_files.load_encoder(Recognition(embedder=tmp_path / "own.onnx"))


def disguised(models, path, gain, offset):
    """SFace, behind two nodes that bring another input range to its own."""
    network = onnx.load(models / model_files.SFACE.name)
    graph, name = network.graph, network.graph.input[0].name
    del graph.input[1:]
    graph.input[0].name = "scaled"
    for constant, value in (("gain", gain), ("offset", offset)):
        graph.initializer.append(onnx.numpy_helper.from_array(np.array(value, np.float32), constant))
    graph.node.insert(0, onnx.helper.make_node("Mul", ["scaled", "gain"], ["stretched"]))
    graph.node.insert(1, onnx.helper.make_node("Add", ["stretched", "offset"], [name]))
    onnx.save(network, path)
    return Recognition(embedder=path, models=models)


@pytest.mark.parametrize(("gain", "offset"), [(127.5, 127.5), (1, 0), (255, 0)], ids=["-1 to 1", "0 to 255", "0 to 1"])
def test_another_network_is_measured_whatever_range_it_takes(models, tmp_path, monkeypatch, gain, offset):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    recognition = disguised(models, tmp_path / "own.onnx", gain, offset)
    encoder = model_files.load_encoder(recognition)
    gallery = Recogniser(encoder)
    gallery.put("id", "Ada", [encoder.enrol(face(5, 1))])
    known, *strangers = (gallery.match(Look(face(person, 0), WHOLE)) for person in (5, *range(21, 41)))
    assert known.false_match < 0.005 < min(one.false_match for one in strangers)
    [kept] = tmp_path.glob("faceocc/*")
    written = kept.stat().st_mtime_ns
    assert model_files.load_encoder(recognition).calibration == encoder.calibration
    assert kept.stat().st_mtime_ns == written


def test_a_network_that_cannot_tell_people_apart_is_refused(models, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with pytest.raises(FaceoccError, match=r"own\.onnx as the embedder: it cannot tell people apart"):
        model_files.require(disguised(models, tmp_path / "own.onnx", 1e-4, 128))
