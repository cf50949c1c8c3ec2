"""Examples decoded once into a temporary file, from which crops are cut at the speed of memory.

The file is memory-mapped, so a set may be larger than the machine's memory.
"""

import tempfile
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from crackkeras.data.rendering.brush import Pixels
from crackkeras.errors import InputError
from crackkeras.inference.card import Feeding
from crackkeras.inference.tiling import stretch
from crackkeras.media.masks import VOID
from crackkeras.media.photos import read_photo

if TYPE_CHECKING:
    from crackkeras.data.dataset import Example

LabelStyle = Literal["exact", "loose", "region"]

_MOST_SPOTS = 256
_SPECK_PX = 10
_FAINTEST_LEVELS = 8


class Decoded(NamedTuple):
    """RGB and labels as uint8 `(H, W, 4)`, and the (x, y) of some pixels of cracks and of false alarms."""

    pixels: Pixels
    spots: Pixels
    alarms: Pixels = np.empty((0, 2), int)


def decode_all(examples: Sequence[Example], feeding: Feeding, style: LabelStyle = "exact") -> list[Decoded]:
    """Decode examples in parallel, keeping their order."""
    lock = threading.Lock()
    with tempfile.TemporaryFile() as file, ThreadPoolExecutor() as threads:

        def store(example: Example) -> tuple[int, tuple[int, ...], list[Pixels]]:
            pixels, *spots = _decode(example, feeding, style)
            with lock:
                start = file.tell()
                file.write(pixels.data)
            return start, pixels.shape, spots

        places = list(threads.map(store, examples))
        file.flush()
        stored = np.memmap(file, np.uint8, "r")
    return [Decoded(np.ndarray(shape, np.uint8, stored, start), *spots) for start, shape, spots in places]


def loosen(labels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Trust only the middle of each labelled stroke, and make its sides and a 2 px rim void.

    A set that labels a hairline 10 px wide, or 1 px wide, then says where cracks are and not how wide.
    """
    crack = (labels == 1).astype(np.uint8)
    depth = cv2.distanceTransform(crack, cv2.DIST_L2, 3)
    middle = (depth > 0.6 * cv2.dilate(depth, np.ones((9, 9), np.uint8))) & (crack > 0)
    return _trusting(middle, labels)


def trace_within(labels: NDArray[np.uint8], photo: Pixels) -> NDArray[np.uint8]:
    """Trust only the darkest line inside each labelled stroke, and make the rest of it and a rim void.

    This is for strokes so broad that their middle misses the crack.
    """
    stroke = (labels == 1).astype(np.uint8)
    grey = cv2.GaussianBlur(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY), (0, 0), 0.8)
    depth = cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, np.ones((15, 15), np.uint8)) * stroke
    line = (depth > 0.6 * cv2.dilate(depth, np.ones((13, 13), np.uint8))) & (depth > _FAINTEST_LEVELS)
    return _trusting(line, labels)


def spots_of(marked: Pixels) -> Pixels:
    """The (x, y) of a few hundred of the marked pixels at most, evenly taken."""
    found = np.flatnonzero(marked)
    rows, columns = np.divmod(found[:: len(found) // _MOST_SPOTS + 1], marked.shape[1])
    return np.column_stack([columns, rows])


def _trusting(middle: Pixels, labels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    # Specks are void too: some sets' masks kept their JPEG ringing as crack.
    _, pieces, boxes, _ = cv2.connectedComponentsWithStats(middle.astype(np.uint8))
    middle[middle] = boxes[:, cv2.CC_STAT_AREA].take(pieces[middle].astype(np.intp)) >= _SPECK_PX
    loose, rim = labels.copy(), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
    loose[cv2.dilate((labels == 1).astype(np.uint8), rim) > 0] = VOID
    loose[middle] = 1
    return loose


def _decode(example: Example, feeding: Feeding, style: LabelStyle) -> Decoded:
    photo, labels = read_photo(example.photo), example.read_label()
    if labels.shape != photo.shape[:2]:
        raise InputError(
            f"{example.photo} is {photo.shape[1]}x{photo.shape[0]} and its label is "
            f"{labels.shape[1]}x{labels.shape[0]}; give a label of the photo's size"
        )
    if style != "exact":
        labels = loosen(labels) if style == "loose" else trace_within(labels, photo)
    alarms = np.array(example.alarms, int).reshape(-1, 2)
    if feeding.mode == "resize":
        alarms = alarms * feeding.size // photo.shape[1::-1]
        photo = stretch(photo, feeding.size)
        labels = np.asarray(cv2.resize(labels, photo.shape[:2], interpolation=cv2.INTER_NEAREST_EXACT))
    return Decoded(cv2.merge([photo, labels]), spots_of(labels == 1), alarms)
