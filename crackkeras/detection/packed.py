"""A picture that is mostly zero, held small, so that a raster's marks fit in memory."""

import zlib
from collections import defaultdict
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from crackkeras.media.pixels import Box, edges_of

_SIDE = 512


class Packed:
    """Like `np.zeros(shape, dtype)`, for windows that are each written once and read at will."""

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self.shape, self.dtype = shape, np.dtype(dtype)
        self._cells: dict[tuple[int, int], list[tuple[int, int, int, bytes]]] = defaultdict(list)

    def __setitem__(self, box: Box, window: NDArray[Any]) -> None:
        for row, column in product(*(range(0, side, _SIDE) for side in window.shape)):
            if (part := window[row : row + _SIDE, column : column + _SIDE]).any():
                y, x = box[0].start + row, box[1].start + column
                self._cells[y // _SIDE, x // _SIDE].append(
                    (y, x, part.shape[1], zlib.compress(part.tobytes(), 1))
                )

    def __getitem__(self, box: Box) -> NDArray[Any]:
        top, bottom, left, right = edges_of(box, self.shape)
        window = np.zeros((bottom - top, right - left), self.dtype)
        # A part is filed under the cell of its corner, and may reach into the next.
        cells = product(
            range(top // _SIDE - 1, bottom // _SIDE + 1), range(left // _SIDE - 1, right // _SIDE + 1)
        )
        for y, x, width, data in (part for cell in cells for part in self._cells.get(cell, ())):
            part = np.frombuffer(zlib.decompress(data), self.dtype).reshape(-1, width)
            part = part[max(top - y, 0) : max(bottom - y, 0), max(left - x, 0) : max(right - x, 0)]
            window[max(y - top, 0) :, max(x - left, 0) :][: part.shape[0], : part.shape[1]] = part
        return window
