"""A photo of any size through a network, by lazy, overlapping tiles."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crackkeras.inference.card import STRIDE, Feeding
from crackkeras.media.pixels import Box

Network = Callable[[NDArray[np.uint8]], Any]
"""From `(N, H, W, C)` levels 0 to 255 to `(N, H, W, K)` probabilities, of which the last is the crack's."""

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]
"""`map`, or a thread pool's."""


class Tile(NamedTuple):
    """The rows and columns that the network sees, and those of them that it answers for."""

    seen: Box
    kept: Box

    @classmethod
    def whole(cls, height: int, width: int) -> Tile:
        """All of a photo, as one tile."""
        box = slice(0, height), slice(0, width)
        return cls(box, box)

    @property
    def inner(self) -> Box:
        """`kept`, counted from the corner of `seen`."""
        (rows, columns), (top, left) = self.kept, (side.start for side in self.seen)
        return slice(rows.start - top, rows.stop - top), slice(columns.start - left, columns.stop - left)


Cut = tuple[Tile, NDArray[np.uint8], NDArray[np.bool_] | None]
"""A tile, the pixels that it sees, and which of them are valid if not all."""

Part = tuple[Box, NDArray[np.float32]]


def probability_map(
    network: Network,
    photo: NDArray[np.uint8],
    feeding: Feeding,
    *,
    valid: NDArray[np.bool_] | None = None,
    mapper: Mapper = map,
) -> NDArray[np.float32]:
    """The crack's probability at every pixel of an `(H, W, 3)` photo, as float32 `(H, W)`.

    Where `valid` is false the photo shows nothing, and the probability is 0.
    """
    height, width = photo.shape[:2]
    tiles = plan_tiles(height, width, feeding)
    cuts = ((tile, photo[tile.seen], None if valid is None else valid[tile.seen]) for tile in tiles)
    whole = np.empty((height, width), np.float32)
    for box, part in run_tiles(network, feeding, cuts, mapper):
        whole[box] = part
    return whole


def run_tiles(
    network: Network, feeding: Feeding, cuts: Iterable[Cut], mapper: Mapper = map
) -> Iterator[Part]:
    """The probabilities of each tile's kept part, in order. Tiles are drawn only as they are needed."""

    def run(cut: Cut) -> Part:
        return run_cut(lambda pixels: _run(network, pixels, feeding), cut)

    return mapper(run, cuts)


def run_cut(predict: Callable[[NDArray[np.uint8]], NDArray[np.float32]], cut: Cut) -> Part:
    """What `predict` gives for a tile's kept part, and 0 where that is not valid."""
    tile, pixels, valid = cut
    if valid is None or valid.all():
        return tile.kept, predict(pixels)[tile.inner]
    if not valid[tile.inner].any():
        return tile.kept, np.zeros(valid[tile.inner].shape, np.float32)
    # Left black, a thin gap or the rim of the data would look like a crack.
    filled = np.where(valid[..., None], pixels, pixels[valid].mean(axis=0).astype(np.uint8))
    return tile.kept, (predict(filled) * valid)[tile.inner]


def to_channels(photo: NDArray[np.uint8], channels: int) -> NDArray[np.uint8]:
    """A grey or RGB photo as `(H, W, channels)`. Grey is ITU-R 601 luma."""
    photo = np.atleast_3d(photo)
    if photo.shape[2] == channels:
        return photo
    if channels == 3:
        return np.repeat(photo, 3, axis=2)
    import cv2

    return np.asarray(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY), np.uint8)[..., None]


def stretch(photo: NDArray[np.uint8], size: int) -> NDArray[np.uint8]:
    """A photo as the square that a network fed by "resize" sees."""
    import cv2

    return np.asarray(cv2.resize(photo, (size, size), interpolation=cv2.INTER_AREA), np.uint8)


def plan_tiles(height: int, width: int, feeding: Feeding) -> Iterator[Tile]:
    """Tiles in reading order whose kept parts cover every pixel once. "resize" has only one."""
    if feeding.mode == "resize":
        yield Tile.whole(height, width)
        return
    for rows, columns in product(_spans(height, feeding), _spans(width, feeding)):
        yield Tile((rows[0], columns[0]), (rows[1], columns[1]))


def _spans(length: int, feeding: Feeding) -> list[tuple[slice, slice]]:
    """The seen and kept stretches along one side.

    Tiles are as few and as even as can be, so that none is a sliver with little context. They start on
    the network's stride, so that a pixel falls on the same pooling grid in whichever tile it lies.
    """
    total, most = -(-length // STRIDE), feeding.size // STRIDE
    if total <= most:
        return [(slice(0, length), slice(0, length))]
    overlap = min(-(-2 * feeding.margin // STRIDE), most // 2)
    count = -(-(total - overlap) // (most - overlap))
    steps = [(total - overlap) * number // count for number in range(count + 1)]
    blocks = [(start, following + overlap) for start, following in pairwise(steps)]
    if feeding.fixed_size:
        blocks = [(min(start, total - most), min(start + most, total)) for start, _ in blocks]
    cuts = [0, *((before[1] + after[0]) * STRIDE // 2 for before, after in pairwise(blocks)), length]
    return [
        (slice(start * STRIDE, min(stop * STRIDE, length)), slice(*kept))
        for (start, stop), kept in zip(blocks, pairwise(cuts), strict=True)
    ]


def _run(network: Network, pixels: NDArray[np.uint8], feeding: Feeding) -> NDArray[np.float32]:
    if feeding.mode != "resize":
        return run_padded(network, pixels, feeding)
    import cv2

    small = run_padded(network, stretch(pixels, feeding.size), feeding)
    return np.asarray(cv2.resize(small, pixels.shape[1::-1], interpolation=cv2.INTER_LINEAR), np.float32)


def run_padded(network: Network, pixels: NDArray[np.uint8], feeding: Feeding) -> NDArray[np.float32]:
    """Mirror a tile at its far edges up to a size that the network takes."""
    height, width = pixels.shape[:2]
    pixels = to_channels(pixels, feeding.channels)
    step = feeding.size if feeding.fixed_size else STRIDE
    if height % step or width % step:
        pixels = np.pad(pixels, ((0, -height % step), (0, -width % step), (0, 0)), "symmetric")
    return np.asarray(network(np.ascontiguousarray(pixels)[None]), np.float32)[0, :height, :width, -1]
