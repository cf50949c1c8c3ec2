"""Any tool's predictions: probability maps, or else masks for the mask reader.

One file can mislead: levels 0 and 1 may be a mask or a very faint map, and a mostly white one may be drawn
in black or be a bad prediction. A tool writes all its files one way, so the folder decides.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crackkeras.media.mask_classes import BLACK, WHITE
from crackkeras.media.masks import MaskReader, SeveralClassesError, decode_mask
from crackkeras.media.photos import to_rgb
from crackkeras.media.shades import CLASS_NUMBERS

_SAMPLE = 25  # Files with something in them that are read to learn a folder's style.
_MOST_CLASSES = 8


@dataclass(frozen=True)
class MapReader:
    """How one tool writes its predictions: as masks, or `graded`, so that levels are probabilities."""

    masks: MaskReader
    graded: bool = False

    @classmethod
    def for_set(cls, files: Sequence[Path], asked: MaskReader) -> MapReader:
        """Learn from a sample of the files. `asked` reads them if they are masks of several classes."""
        is_chosen = asked.crack_label is not None
        values, all_grey, on_white, telling = set[int | float](), True, 0, 0
        for file in random.Random(0).sample(files, len(files)):
            if telling == _SAMPLE:
                break
            if (levels := _grey_levels(file)) is None:
                telling, all_grey = telling + 1, False
                continue
            present = np.unique(levels)
            values.update(present[:: 1 + len(present) // 256].tolist())
            telling += len(present) > 1
            on_white += len(present) > 1 and _is_on_white(levels)
        inverted, paints = 2 * on_white > telling, values - {0}
        numbered = is_chosen or all(paint < CLASS_NUMBERS or paint == 255 for paint in paints)
        fractional = any(paint % 1 or paint < 0 for paint in paints)
        if fractional or len(paints) > (_MOST_CLASSES if numbered else 1):
            return cls(MaskReader(ground=WHITE if inverted else BLACK), graded=True)
        if all_grey and len(paints) < 2 and not inverted:
            return cls(MaskReader(ground=BLACK, strict=True))
        # The label may be meant for the truth alone, and would then blank predictions of one class.
        try:
            masks = MaskReader().for_set(files)
        except SeveralClassesError:
            if not is_chosen:
                raise
            masks = asked.for_set(files)
        return cls(replace(masks, ground=masks.ground or BLACK, strict=True))

    def __str__(self) -> str:
        if self.graded:
            return f"probability maps, {'black' if self.masks.ground == WHITE else 'white'} is crack"
        ground = {BLACK: "black", WHITE: "white"}.get(self.masks.ground or BLACK, "the ground")
        return f"masks, {self.masks.crack_label or f'what is not {ground}'} is crack"

    def read(self, file: Path) -> NDArray[Any]:
        """Float32 levels, from 0 to 1 if the file is sound, or a bool mask."""
        if self.graded and (levels := _grey_levels(file)) is not None:
            white = white_of(levels)
            return np.asarray((white - levels if self.masks.ground == WHITE else levels) / np.float32(white))
        return np.asarray(self.masks.read(file).labels == 1)


def white_of(levels: NDArray[Any]) -> int:
    """The value that stands for probability 1. Floats are probabilities unless they are whole levels."""
    if levels.dtype.kind == "f" and not (levels.max() >= CLASS_NUMBERS and (levels % 1 == 0).all()):
        return 1
    return 65535 if levels.dtype == np.uint16 else 255


def _grey_levels(file: Path) -> NDArray[Any] | None:
    """A file's `(H, W)` levels. None if it has colours, class indices or clear parts, and so is a mask."""
    picture = decode_mask(file)
    is_clear = picture.alpha is not None and picture.alpha.min() < max(picture.alpha.max(), 1)
    pixels = picture.pixels if picture.palette is None else to_rgb(picture)
    is_indexed = picture.palette is not None and np.ptp(pixels) == 0 < np.ptp(picture.pixels)
    if picture.format == "MAT" or is_clear or is_indexed or (pixels[..., 1:] != pixels[..., :1]).any():
        return None
    return pixels[..., 0]


def _is_on_white(levels: NDArray[Any]) -> bool:
    """Whether most of a picture is near white, and under a quarter of it dark."""
    white = white_of(levels)
    return levels.dtype.kind == "u" and bool(
        np.mean(levels > 0.9 * white) > 0.5 and np.mean(levels < white / 2) < 0.25
    )
