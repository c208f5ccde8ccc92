import shutil

import numpy as np
import onnx
import pytest

from faceocc_stream import models as model_files
from faceocc_stream.errors import FaceoccError
from faceocc_stream.identify.look import Look
from faceocc_stream.identify.recogniser import Recogniser
from faceocc_stream.settings.options import Recognition
from tests.watching import face


def test_missing_models_name_the_ways_out(tmp_path):
    with pytest.raises(model_files.ModelsUnavailable, match=r"FACEOCC_MODELS.*classic"):
        model_files.require(Recognition(models=tmp_path))
    model_files.require(Recognition(models=tmp_path, profile="classic"))


def test_a_changed_file_is_refused(models, tmp_path):
    shutil.copyfile(models / model_files.SFACE.name, tmp_path / model_files.YUNET.name)
    with pytest.raises(FaceoccError, match="SHA-256"):
        model_files.load_detector(Recognition(models=tmp_path))


def test_a_file_that_is_no_network_is_refused(tmp_path):
    (tmp_path / "own.onnx").write_text("not a network")
    with pytest.raises(FaceoccError, match=r"own\.onnx is not an ONNX network"):
        model_files.load_encoder(Recognition(embedder=tmp_path / "own.onnx"))


def test_an_arcface_style_network_can_stand_in(models, tmp_path):
    """SFace, behind two nodes that take ArcFace's range of -1 to 1."""
    network = onnx.load(models / model_files.SFACE.name)
    graph, name = network.graph, network.graph.input[0].name
    del graph.input[1:]
    graph.input[0].name = "scaled"
    graph.initializer.append(onnx.numpy_helper.from_array(np.array(127.5, np.float32), "half"))
    graph.node.insert(0, onnx.helper.make_node("Mul", ["scaled", "half"], ["stretched"]))
    graph.node.insert(1, onnx.helper.make_node("Add", ["stretched", "half"], [name]))
    onnx.save(network, tmp_path / "own.onnx")
    recognition = Recognition(embedder=tmp_path / "own.onnx")
    encoder = model_files.load_encoder(recognition)
    gallery = Recogniser(encoder, recognition)
    gallery.put("id", "Ada", [encoder.enrol(face(5, 1))])
    known, stranger = (gallery.match(Look(face(person, 0), np.ones((112, 112), bool))) for person in (5, 30))
    assert known.false_match < 0.005 < stranger.false_match
