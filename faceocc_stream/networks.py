"""Runs ONNX networks on OpenVINO, on one thread and without usage reports."""

import sys
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from faceocc_stream.errors import FaceoccError
from faceocc_stream.faces import Floats

# `import openvino` also imports its model converter, which reports usage as it loads. OpenVINO does without the
# converter when that import fails, and a None in sys.modules makes it fail.
sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]

import openvino

SIDES = (96, 160, 224, 288, 448, 672, 1024)


def roomy(height: int, width: int) -> tuple[int, int]:
    """The size to pad a picture to. OpenVINO keeps megabytes for each shape that it meets, so it meets only a few."""
    if max(height, width) > SIDES[-1]:
        return -(-height // 512) * 512, -(-width // 512) * 512
    down, across = bisect_left(SIDES, height), bisect_left(SIDES, width)
    return SIDES[max(down, across - 1)], SIDES[max(across, down - 1)]


@cache
def _core() -> Any:
    return openvino.Core()


class Network:
    """A network with one input. Not for use from several threads at once.

    `shape` is the input's, with -1 for a length that varies. Only the first `outputs` are worked out, if that is given.
    """

    def __init__(self, path: Path, shape: Sequence[int], *, outputs: int | None = None) -> None:
        options: dict[str, Any] = {"INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
        try:
            model = _core().read_model(path)
            model.reshape({0: list(shape)})
            if outputs:
                model = openvino.Model(model.get_results()[:outputs], model.get_parameters())
            compiled = _core().compile_model(model, "CPU", options)
        except RuntimeError as error:
            cause = str(error).strip().splitlines()[-1]
            raise FaceoccError(f"{path} is not an ONNX network that takes {list(shape)}: {cause}") from None
        self._request = compiled.create_infer_request()
        self._outputs = len(compiled.outputs)

    def __call__(self, batch: Floats) -> list[Floats]:
        """The outputs for a contiguous float32 `batch`. The next call overwrites them."""
        self._request.set_input_tensor(0, openvino.Tensor(batch, shared_memory=True))
        self._request.infer(share_outputs=True)
        return [self._request.get_output_tensor(index).data for index in range(self._outputs)]
