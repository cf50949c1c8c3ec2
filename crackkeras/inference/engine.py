"""A bundle's network on ONNX Runtime."""

import threading
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crackkeras.errors import InputError
from crackkeras.inference.bundle import Bundle, open_bundle
from crackkeras.inference.card import STRIDE, Card
from crackkeras.inference.windows import Fed

_GPU_PROVIDERS = (
    "CUDAExecutionProvider",
    "MIGraphXExecutionProvider",
    "ROCMExecutionProvider",
    "DmlExecutionProvider",
)
_CPU_PROVIDER = "CPUExecutionProvider"


class Engine:
    """A `tiling.Network` that many threads can call at once.

    Each call stays on its own thread: a tile for each core is faster than all cores on one tile, and
    gives the same numbers on any count of cores.

    Attributes:
        provider: The ONNX Runtime provider in use, such as "CPUExecutionProvider".
        checksum: That of its `model.onnx`.
    """

    def __init__(self, bundle: Bundle) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        self._path, self._feeding = bundle.file("model.onnx"), bundle.card.feeding
        self.checksum = bundle.card.checksums["model.onnx"]
        providers = choose_providers(onnxruntime.get_available_providers())
        if "CUDAExecutionProvider" in providers:
            onnxruntime.preload_dlls()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        # Patterns are kept for each shape of tile, so they would grow with a folder of many sizes.
        options.enable_mem_pattern = False
        try:
            self._session = onnxruntime.InferenceSession(self._path.read_bytes(), options, providers)
        except Exception as error:  # ONNX Runtime's exceptions share no base.
            cause = str(error).splitlines()[0]
            raise InputError(f"{self._path} cannot be loaded ({cause}); export it again") from error
        self.provider: str = self._session.get_providers()[0]
        photo = self._session.get_inputs()[0]
        self._input, self._dtype = photo.name, np.uint8 if photo.type == "tensor(uint8)" else np.float32
        # DirectML allows one call at a time.
        alone = self.provider == "DmlExecutionProvider"
        self._turn: AbstractContextManager[Any] = threading.Lock() if alone else nullcontext()

    def __call__(self, photos: NDArray[np.uint8]) -> NDArray[np.float32]:
        with self._turn:
            found = self._session.run(None, {self._input: photos.astype(self._dtype, copy=False)})[0]
        if np.isnan(found.max()):  # It would pass for a surface with no cracks.
            raise InputError(f"{self._path} gives NaN, so its training diverged; train it again")
        return np.asarray(found, np.float32)

    @property
    def fed(self) -> Fed:
        """This network, fed as its card says."""
        return Fed(self, self._feeding)

    def give_back_memory(self) -> None:
        """Free the working memory kept for the next tile. ONNX Runtime only does so at the end of a run."""
        import onnxruntime

        options = onnxruntime.RunOptions()
        options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
        side = self._feeding.size if self._feeding.fixed_size or self._feeding.mode == "resize" else STRIDE
        blank = np.zeros((1, side, side, self._feeding.channels), self._dtype)
        with self._turn:
            self._session.run(None, {self._input: blank}, options)


def first_look(card: Card) -> Engine | None:
    """The quick network that a card names, if it names one."""
    return None if card.first_look is None else Engine(open_bundle(card.first_look))


def choose_providers(available: list[str]) -> list[str]:
    """A GPU's provider if one is installed, with the CPU's behind it."""
    return [*[name for name in _GPU_PROVIDERS if name in available][:1], _CPU_PROVIDER]
