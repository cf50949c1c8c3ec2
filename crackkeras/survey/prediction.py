"""A network's work on one piece of a survey: a photo, a video's frame or a raster."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crackkeras.detection.detector import Detector, ground_scale
from crackkeras.errors import InputError
from crackkeras.measuring.settings import Measuring
from crackkeras.media.decoding import decode, upright_size
from crackkeras.media.georeference import Georeference
from crackkeras.media.photos import to_rgb, valid_pixels
from crackkeras.media.rasters import is_georeferenced, mask_writer, open_mask_raster, open_raster
from crackkeras.reporting.geojson import save_features
from crackkeras.survey.measures import save_measures
from crackkeras.survey.pieces import Piece, save_mask

_PIXELS_A_CORE = 25_000_000
_loading = threading.Lock()


class Predictor:
    """The `Work` of `predict` within one process.

    Args:
        measuring: None for masks alone.
        within: Told how far a raster has come, by its name.
    """

    def __init__(
        self,
        detector: Detector,
        measuring: Measuring | None,
        within: Callable[[str, float], None] = lambda *_: None,
    ) -> None:
        self._detector, self._measuring, self._within = detector, measuring, within
        self._room = _Room(_PIXELS_A_CORE * max(2, detector.cores.count))
        # Measuring mostly holds the interpreter lock. Were every thread at it, no tiles would be handed out.
        self._measurers = threading.Semaphore(1 + detector.cores.count // 4)

    def __call__(self, piece: Piece) -> dict[str, Any]:
        if piece.frame is not None:
            return self._photo(piece, piece.frame.pixels, None)
        if is_georeferenced(piece.source.path):
            with self._room.taken(self._room.size):
                return self._raster(piece)
        height, width = upright_size(piece.source.path)
        with self._room.taken(height * width):
            picture = decode(piece.source.path)
            return self._photo(piece, to_rgb(picture), valid_pixels(picture))

    def _photo(
        self, piece: Piece, photo: NDArray[np.uint8], valid: NDArray[np.bool_] | None
    ) -> dict[str, Any]:
        mask = self._detector.mask(photo, valid)
        fields = save_mask(piece, mask)
        if self._measuring is not None:
            with self._measurers:
                fields |= save_measures(piece, mask, photo, self._measuring)[0]
        return fields

    def _raster(self, piece: Piece) -> dict[str, Any]:
        name, crack_px, seen = piece.mask_name(".tif"), 0, 0
        with open_raster(piece.source.path) as raster:
            height, width = raster.shape[:2]
            place = Georeference.of(raster) if self._measuring else None
            with mask_writer(piece.out / name, raster) as write:
                for box, probability in self._detector.scan(raster):
                    crack = probability >= self._detector.threshold
                    write(box, crack, raster.valid(box))
                    crack_px, seen = crack_px + int(np.count_nonzero(crack)), seen + crack.size
                    self._within(piece.source.name, seen / (height * width))
            fields = {"mask": name, "width": width, "height": height, "crack_px": crack_px}
            if self._measuring is not None:
                self._detector.engine.give_back_memory()
                with open_mask_raster(piece.out / name) as mask:
                    measures, cracks = save_measures(
                        piece, mask, raster, self._measuring, ground_scale(place)
                    )
                fields |= measures
                if place is not None and place.is_on_earth:
                    fields |= save_features(piece, cracks, place)
        return fields


@dataclass(frozen=True)
class RemotePredictor:
    """The same work on a cluster. Only its settings travel: each worker loads the model once."""

    model: str
    checksum: str
    threshold: float
    measuring: Measuring | None

    def __call__(self, piece: Piece) -> dict[str, Any]:
        with _loading:
            predictor = _on_this_worker(self)
        return predictor(piece)


@lru_cache(maxsize=2)
def _on_this_worker(remote: RemotePredictor) -> Predictor:
    from crackkeras.survey.cluster import worker_threads

    detector = Detector(remote.model, threshold=remote.threshold, threads=worker_threads())
    if detector.bundle.card.checksums["model.onnx"] != remote.checksum:
        raise InputError(
            f"a worker has another model at {detector.bundle.folder}; give every machine the same"
        )
    return Predictor(detector, remote.measuring)


class _Room:
    """A limit on the pixels in hand, so that huge photos take turns while small ones overlap."""

    def __init__(self, size: int) -> None:
        self.size = self._free = size
        self._change, self._queue = threading.Condition(), threading.Lock()

    @contextmanager
    def taken(self, pixels: int) -> Iterator[None]:
        pixels = min(pixels, self.size)
        with self._queue, self._change:
            self._change.wait_for(lambda: self._free >= pixels)
            self._free -= pixels
        try:
            yield
        finally:
            with self._change:
                self._free += pixels
                self._change.notify()
