"""A run's pictures cut into tiles for the page, at their own size and at each half of it."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np
import simplejpeg
from numpy.typing import NDArray

from crackkeras.errors import InputError
from crackkeras.measuring.pictures import Windowed
from crackkeras.media.rasters import is_georeferenced
from crackkeras.results.originals import open_masks, open_photo, photo_path
from crackkeras.results.records import Record

TILE_PX = 512
COARSEST = 4  # Further out, the page shows the report's small copy.
_KEPT_PIXELS = 150_000_000


class Pictures:
    """Keeps the latest photos decoded, and the latest raster open. A bare mask is its own picture."""

    def __init__(self, out: Path) -> None:
        self._out, self._lock = out, threading.Lock()
        self._photos: OrderedDict[object, tuple[int, Future[NDArray[np.uint8]]]] = OrderedDict()
        self._decoders = ThreadPoolExecutor(2, "photo")
        # GDAL's files and settings belong to the thread that opened them.
        self._raster_thread, self._raster_files = ThreadPoolExecutor(1, "raster"), ExitStack()
        self._raster: tuple[object, Windowed] | None = None

    def use[T](self, record: Record, work: Callable[[Windowed], T]) -> T:
        """Do some work on a record's picture."""
        key, path = (record.key, record.stamp), photo_path(self._out, record) or self._out / str(record.mask)
        if is_georeferenced(path):
            return self._raster_thread.submit(lambda: work(self._open_raster(key, record))).result()
        with self._lock:
            size = (record.width or 0) * (record.height or 0)
            photo = (
                self._photos.pop(key)[1]
                if key in self._photos
                else self._decoders.submit(self._decode, record)
            )
            while self._photos and size + sum(other for other, _ in self._photos.values()) > _KEPT_PIXELS:
                self._photos.popitem(last=False)
            self._photos[key] = size, photo
        return work(photo.result())

    def tile(self, record: Record, level: int, column: int, row: int) -> bytes:
        """A JPEG of the picture at `1 / 2**level` of its size."""
        if (
            level > COARSEST
            or max(column / (record.width or 1), row / (record.height or 1)) * (TILE_PX << level) >= 1
        ):
            raise InputError("that tile is outside the picture")
        pixels = self.use(record, lambda picture: _shrunk(picture, level, column, row))
        return bytes(simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), 97, colorsubsampling="444"))

    def close(self) -> None:
        self._raster_thread.submit(self._raster_files.close)
        self._raster_thread.shutdown()
        self._decoders.shutdown(cancel_futures=True)

    def _open(self, record: Record, files: ExitStack) -> Windowed:
        opened = files.enter_context(open_photo(self._out, record))
        return opened.pixels if opened else _Inked(open_masks(self._out, record, files)[0])

    def _decode(self, record: Record) -> NDArray[np.uint8]:
        with ExitStack() as files:
            return self._open(record, files)[:, :]

    def _open_raster(self, key: object, record: Record) -> Windowed:
        if self._raster is None or self._raster[0] != key:
            self._raster = None
            self._raster_files.close()
            self._raster = key, self._open(record, self._raster_files)
        return self._raster[1]


def _shrunk(picture: Windowed, level: int, column: int, row: int) -> NDArray[np.uint8]:
    """One tile, read in strips so that a coarse one takes little memory."""
    step, side = 1 << level, TILE_PX << level
    strips = []
    for top in range(row * side, min((row + 1) * side, picture.shape[0]), TILE_PX):
        strip = picture[top : top + TILE_PX, column * side : (column + 1) * side]
        size = -(-strip.shape[1] // step), -(-strip.shape[0] // step)
        strips.append(cv2.resize(strip, size, interpolation=cv2.INTER_AREA))
    return np.asarray(np.concatenate(strips), np.uint8)


class _Inked:
    """A mask as a picture: dark cracks on a pale ground."""

    def __init__(self, mask: Windowed) -> None:
        self._mask, self.shape = mask, (*mask.shape, 3)

    def __getitem__(self, box: tuple[slice, slice], /) -> NDArray[np.uint8]:
        return np.asarray(np.array([[200] * 3, [40] * 3], np.uint8)[self._mask[box].view(np.uint8)])
