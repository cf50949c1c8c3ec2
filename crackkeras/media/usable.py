"""Whether a picture is too poor to judge, so that finding nothing in it says nothing of the surface.

It is judged from a few dozen patches, so the cost hardly follows its size. docs/limits.md has the method.
"""

import math
from collections.abc import Iterator
from functools import cache
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from crackkeras.media.pixels import Box
from crackkeras.media.rasters import Raster

Cause = Literal["no data", "black", "very dark", "blown out", "blurred"]
_Patch = tuple[NDArray[np.uint8], NDArray[np.bool_] | None]

_SIDE = 128
_PATCHES = 36
_HALVED_FROM_PIXELS = 5_000_000  # Sound photos this large are often soft at their own size.
_BLACK, _DARK, _BRIGHT = 4, 25, 250
_LEAST_EXPOSED = 0.25  # The rest may be sky, or the night around a flash.
_DIRECTIONS = 16


def why_unusable(picture: NDArray[np.uint8] | Raster, valid: NDArray[np.bool_] | None = None) -> Cause | None:
    """Why cracks could not be seen in a picture, or None if they could.

    Args:
        picture: uint8 `(H, W, 3)` RGB, or an open raster, which is read by window.
        valid: `(H, W)`, false where an array shows nothing. A raster knows its own.
    """
    height, width = picture.shape[:2]
    side = _SIDE * (2 if height * width >= _HALVED_FROM_PIXELS else 1)
    if isinstance(picture, Raster):
        patches = _raster_patches(picture, side)
    else:
        boxes = _spread(list(_boxes(height, width, side, valid)), _PATCHES)
        patches = [(_grey(picture[box]), None if valid is None else valid[box]) for box in boxes]
    if not patches:
        return "no data"
    levels = [_levels(*patch) for patch in patches]
    # Pure black beside a sound picture is padding that nobody marked as such.
    cause = _bad_exposure(levels)
    if cause and _bad_exposure([level for level in levels if level.any()] or levels):
        return cause
    whole = [
        cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
        for (grey, shown), level in zip(patches, levels, strict=True)
        if grey.shape == (side, side) and (shown is None or shown.all()) and _exposed(level) > _LEAST_EXPOSED
    ]
    return "blurred" if whole and _is_blurred(np.array(whole, np.float32)) else None


def _boxes(height: int, width: int, side: int, valid: NDArray[np.bool_] | None) -> Iterator[Box]:
    """Squares that cover an area, but for those that show nothing."""
    tops, lefts = (
        np.linspace(0, max(length - side, 0), math.ceil(length / side), dtype=int).tolist()
        for length in (height, width)
    )
    boxes = (np.s_[top : top + side, left : left + side] for top in tops for left in lefts)
    return (box for box in boxes if valid is None or valid[box].any())


def _spread(boxes: list[Box], count: int) -> list[Box]:
    """Some of the boxes, in order. They are jittered, since even steps can all fall in one column."""
    if len(boxes) <= count:
        return boxes
    places = (np.arange(count) + np.arange(count) * 0.618034 % 1) * len(boxes) / count
    return [boxes[int(place)] for place in places]


def _raster_patches(raster: Raster, side: int) -> list[_Patch]:
    boxes = []
    for window in raster.boxes():
        valid, top, left = raster.valid(window), window[0].start, window[1].start
        boxes += [
            np.s_[top + rows.start : top + rows.stop, left + columns.start : left + columns.stop]
            for rows, columns in _boxes(valid.shape[0], valid.shape[1], side, valid)
        ]
    seen = ((box, raster.seen(box)) for box in _spread(boxes, _PATCHES))
    patches: list[_Patch] = [(_grey(raster[box]), shown) for box, shown in seen if shown.any()]
    # Mosaics are also padded with pure white.
    return [patch for patch in patches if patch[0].min() < 255] or patches


def _grey(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return np.asarray(cv2.cvtColor(np.ascontiguousarray(pixels), cv2.COLOR_RGB2GRAY), np.uint8)


def _levels(grey: NDArray[np.uint8], valid: NDArray[np.bool_] | None) -> NDArray[Any]:
    """Local means, since single pixels of a dark photo are mostly noise."""
    if valid is not None and not valid.all():
        return np.full(math.ceil(valid.sum() / 16), np.median(grey[valid]))
    return np.asarray(cv2.blur(grey, (4, 4))[::4, ::4].ravel())


def _exposed(levels: NDArray[Any]) -> float:
    return float(np.mean((levels >= _DARK) & (levels <= _BRIGHT)))


def _bad_exposure(by_patch: list[NDArray[Any]]) -> Cause | None:
    levels = np.concatenate(by_patch)
    if _exposed(levels) >= _LEAST_EXPOSED:
        return None
    if np.mean(levels > _BRIGHT) > np.mean(levels < _DARK):
        return "blown out"
    return "black" if np.percentile(levels, 90) < _BLACK else "very dark"


def _is_blurred(patches: NDArray[np.float32]) -> bool:
    """Whether even the sharpest patches lack the detail that their coarser shapes lead one to expect.

    A plain wall has little of either. Detail is taken above the size of noise and of a lens's own softness.
    The factors lie between real photos of concrete, asphalt and masonry and the same photos blurred.
    """
    shading, window, bands = _filters()
    flat = patches.reshape(len(patches), -1)
    flat = flat - np.einsum("nk,kp->np", np.einsum("np,kp->nk", flat, shading), shading)
    spectra = np.fft.fft(np.fft.rfft(flat.reshape(patches.shape) * window)[:, :, : bands.shape[2]], axis=1)
    contrast = np.sqrt(np.einsum("nyx,byx->bn", np.abs(spectra) ** 2, bands))
    shapes, detail = np.percentile(contrast[0], 75), np.percentile(contrast[1], 90)
    out_of_focus = shapes > 0.4 and detail < 0.35 * math.sqrt(shapes)
    # A moving camera leaves streaks everywhere, and no detail along them. A joint is in few patches,
    # and raking light on render dims one direction less.
    across = np.percentile(contrast[2:], 10, axis=1).max()
    along = np.percentile(contrast[2:], 75, axis=1).min()
    smeared = across > 0.3 and along < 0.18 * math.sqrt(min(across, 4))
    return bool(out_of_focus or smeared)


@cache
def _filters() -> tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.float32]]:
    """An orthonormal basis of smooth shading, a window, and weights from a spectrum to squared grey levels.

    The bands are shapes, of wavelengths from 32 to 128 px; detail, from 8 to 16 px; and detail by direction.
    """
    y, x = np.mgrid[-1 : 1 : _SIDE * 1j, -1 : 1 : _SIDE * 1j].reshape(2, -1)
    shading = np.linalg.qr(np.stack([x**0, x, y, x * x, x * y, y * y], axis=1))[0].T
    window = np.outer(np.hanning(_SIDE), np.hanning(_SIDE))
    down, right = np.fft.fftfreq(_SIDE)[:, None], np.fft.rfftfreq(_SIDE)[: _SIDE // 8 + 1]
    frequency, angle = np.hypot(down, right), np.arctan2(down, right)

    def band(shortest: int, longest: int) -> NDArray[np.bool_]:
        return np.asarray((frequency <= 1 / shortest) & (frequency > 1 / longest))

    directed = [
        band(8, 16) & (np.abs(np.cos(angle - turn * np.pi / _DIRECTIONS)) > np.cos(np.pi / _DIRECTIONS))
        for turn in range(_DIRECTIONS)
    ]
    # Half a spectrum is kept, so each column but the first stands for two.
    weight = np.where(right > 0, 2, 1) / _SIDE**2 / np.square(window).sum()
    bands = np.array([band(32, 128), band(8, 16), *directed]) * weight
    return shading.astype(np.float32), window.astype(np.float32), bands.astype(np.float32)
