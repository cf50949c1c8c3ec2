"""Ways of marking a photo. A photo is uint8 `(H, W, 3)`; a cover is uint8 `(H, W)`, 255 where marked."""

from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Pixels = NDArray[Any]
Line = NDArray[np.complex128]
"""Points along a line, as x + iy."""

_SUBPIXEL_BITS = 3


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def heading(rng: Generator) -> complex:
    """A unit step in any direction."""
    return complex(np.exp(2j * np.pi * rng.random()))


def built_heading(rng: Generator) -> complex:
    """As `heading`, for built things, which are mostly photographed nearly square."""
    return heading(rng) if rng.random() < 0.5 else complex(1j ** (rng.integers(2) + rng.normal(0, 0.03)))


def somewhere(rng: Generator, shape: tuple[int, ...]) -> complex:
    return complex(rng.random() * shape[1], rng.random() * shape[0])


def clouds(rng: Generator, shape: tuple[int, ...], grain: float, low: int = 0, high: int = 255) -> Pixels:
    """A smooth random cover whose blotches are about `grain` pixels across."""
    coarse = rng.integers(low, high + 1, (int(shape[0] / grain) + 2, int(shape[1] / grain) + 2), np.uint8)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def speckle(rng: Generator, shape: tuple[int, ...]) -> Pixels:
    """Gaussian noise of mean 128 and deviation 32, cut from a sheet since drawing it anew is slow."""
    sheet = _sheet(shape)
    top, left = rng.integers(256, size=2)
    return sheet[top : top + shape[0], left : left + shape[1]]


@cache
def _sheet(shape: tuple[int, ...]) -> Pixels:
    noise = np.random.default_rng(0).normal(128, 32, (shape[0] + 256, shape[1] + 256, *shape[2:]))
    return noise.clip(0, 255).round().astype(np.uint8)


def stroke(cover: Pixels, lines: list[Line] | Line, width: float) -> Pixels:
    """Draw one line, or several, on `cover`, and return it."""
    several = lines if isinstance(lines, list) else np.atleast_2d(lines)
    points = [_fixed_point(line) for line in several]
    return cv2.polylines(cover, points, False, 255, max(1, round(width)), cv2.LINE_8, _SUBPIXEL_BITS)


def ribbon(cover: Pixels, line: Line, widths: Pixels) -> Pixels:
    """Draw a line with square ends and a width for each of its points on `cover`, and return it."""
    along = np.gradient(line)
    aside = 0.5j * np.maximum(widths, 0) * along / np.abs(along)
    return fill(cover, np.concatenate([line + aside, (line - aside)[::-1]]))


def fill(cover: Pixels, outline: Line) -> Pixels:
    """Mark the inside of `outline` on `cover`, and return it."""
    return cv2.fillPoly(cover, [_fixed_point(outline)], 255, cv2.LINE_8, _SUBPIXEL_BITS)


def _fixed_point(line: Line) -> Pixels:
    return np.asarray((line * 2**_SUBPIXEL_BITS).view(np.float64).reshape(-1, 2), np.int32)


def soften(cover: Pixels, sigma: float) -> Pixels:
    return cv2.GaussianBlur(cover, (0, 0), sigma)


def thin_out(cover: Pixels, by: Pixels) -> Pixels:
    return cv2.multiply(cover, by, scale=1 / 255)


def darken(photo: Pixels, cover: Pixels, depth: float) -> Pixels:
    """Take away up to `depth` of the light, keeping the surface's texture and its cracks."""
    light = cv2.convertScaleAbs(cover, alpha=-depth, beta=255)
    return thin_out(photo, cv2.cvtColor(light, cv2.COLOR_GRAY2RGB))


def tint(photo: Pixels, cover: Pixels, colour: tuple[float, float, float], opacity: float) -> Pixels:
    """Lay a colour over the photo."""
    paint = cv2.merge([cv2.convertScaleAbs(cover, alpha=opacity * level / 255) for level in colour])
    return cv2.add(darken(photo, cover, opacity), paint)
