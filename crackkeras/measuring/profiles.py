"""The photo's darkness across a crack, fitted with a dark band that a lens has blurred."""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from crackkeras.measuring.edges import find_edges
from crackkeras.measuring.pictures import Floats, Ints, Windowed, by_window, sample_light

LINES = 8
BLURS_PX = np.geomspace(0.5, 8, 19)
_SAMPLES = 64
_OFFSETS = np.arange(_SAMPLES, dtype=np.float32) - (_SAMPLES - 1) / 2
_FLANK = _SAMPLES // 8
_RAMP = (0.5 + _OFFSETS / (_SAMPLES - _FLANK)).clip(0, 1)
_WIDTHS = np.arange(0.5, 46, 0.5)  # In samples. A wider band would reach the flanks.
_BORROWING = np.exp(-0.5 * (np.arange(LINES) - np.arange(LINES)[:, None]) ** 2).astype(np.float32)
_BATCH = 1024
_SIGMAS = np.linspace(-5, 5, 1001)
_SHARES = np.array([0.5 * math.erfc(-sigmas / math.sqrt(2)) for sigmas in _SIGMAS])


@dataclass(frozen=True)
class Fits:
    """What the photo shows at each of `n` stations. Darkness is the share of the surface's light lost.

    Attributes:
        shift_px: `(n,)`, from the centreline to the middle of the dark band, along the normal.
        imbalance: `(n,)`, how much the two sides differ in light, as a share of their mean.
        width_px: `(n, blurs)`, the best band's width for each of `BLURS_PX`. NaN if out of range.
        darkness: `(n, blurs)`, that band's darkness before blurring.
        misfit: `(n, blurs)`, the share of the profile's energy that the band leaves unexplained.
        energy: `(n,)`, the sum of the profile's squares.
        between_edges_px: `(n,)`, the width between the crack's edges. NaN where they do not stand out.
        floor_darkness: `(n,)`, that of its darkest part.
    """

    shift_px: Floats
    imbalance: Floats
    width_px: Floats
    darkness: Floats
    misfit: Floats
    energy: Floats
    between_edges_px: Floats
    floor_darkness: Floats

    def roughness(self, station: Ints, blur: Ints) -> Floats:
        """The root mean square of what a band leaves unexplained, over the band's depth."""
        at = station, blur
        depth = self.darkness[at] * (2 * _share_below(self.width_px[at] / (2 * BLURS_PX[blur])) - 1)
        return np.asarray(np.sqrt(self.misfit[at] * self.energy[station] / _SAMPLES) / depth.clip(min=1e-6))


def fit_profiles(photo: Windowed, points: Floats, normals: Floats, radius: Floats) -> Fits:
    """Fit each station, given `(n, LINES, 2)` points and unit normals and the mask's `(n,)` radius there."""
    count = len(points)
    by_blur = np.empty((3, count, len(BLURS_PX)), np.float32)
    fits = Fits(*np.empty((2, count), np.float32), *by_blur, *np.empty((3, count), np.float32))
    # A ragged crack is far wider than the discs that fit in it, and only wide ones are ragged.
    reach = np.maximum(1.5 * radius + 10, 2.2 * radius)
    # Steps come in half octaves, so that stations share the bands that they are compared with.
    steps = 2 ** (np.ceil(2 * np.log2(reach / (_SAMPLES / 2))).clip(min=-2) / 2)
    for nearby in by_window(points[:, 0]):
        for batch in (nearby[start : start + _BATCH] for start in range(0, len(nearby), _BATCH)):
            across = (normals[batch] * steps[batch, None, None]).reshape(-1, 2)
            light = sample_light(photo, points[batch].reshape(-1, 2) + _OFFSETS[0] * across, across, _SAMPLES)
            light = light.reshape(-1, LINES, _SAMPLES) + 1e-5
            surface, fits.imbalance[batch] = _surface(light)
            lines, shift = _centred(1 - light / surface, (radius[batch] + 2) / steps[batch])
            under = (radius[batch] + 0.5) / steps[batch]
            width, fits.floor_darkness[batch] = find_edges((1 - lines) * surface, under)
            fits.between_edges_px[batch] = width * steps[batch]
            profile = lines.mean(axis=1)
            profile -= profile.mean(axis=1, keepdims=True)
            fits.energy[batch] = (profile**2).sum(axis=1)
            fits.shift_px[batch] = shift * steps[batch]
            for step in set(steps[batch].tolist()):
                alike = steps[batch] == step
                by_blur[:, batch[alike]] = _fit(profile[alike], step)
    return fits


def half_dark_width(width_px: Floats, blur_px: Floats) -> Floats:
    """The width of a blurred band where it is half as dark as its middle. The band is never wider."""
    return np.asarray(np.maximum(width_px, blur_px * np.interp(width_px / blur_px, *_half_dark_widths())))


@cache
def _half_dark_widths() -> tuple[Floats, Floats]:
    """Some widths, and their `half_dark_width`, in sigmas of the blur. From 8 on, the two are the same."""
    half = np.linspace(0.02, 4, 80)
    edge = np.maximum(half, 1.177)
    for _ in range(3):  # Newton's method
        excess = _share_below(edge + half) - _share_below(edge - half) - (_share_below(half) - 0.5)
        slope = (np.exp(-((edge + half) ** 2) / 2) - np.exp(-((edge - half) ** 2) / 2)) / np.sqrt(2 * np.pi)
        edge = edge - excess / slope
    return 2 * half, 2 * edge


def _share_below(sigmas: Floats) -> Floats:
    """The normal distribution's integral, which is the shape of a blurred edge."""
    return np.asarray(np.interp(sigmas, _SIGMAS, _SHARES))


def _surface(light: Floats) -> tuple[Floats, Floats]:
    """A ramp between the two sides of `(n, LINES, samples)` of light, and how much they differ."""
    left, right = (
        flank.mean(axis=(1, 2), keepdims=True) for flank in (light[..., :_FLANK], light[..., -_FLANK:])
    )
    return left + (right - left) * _RAMP, (2 * np.abs(right - left) / (right + left)).ravel()


def _centred(dark: Floats, reach: Floats) -> tuple[Floats, Floats]:
    """Slide each line to put its dark band in the middle. Also gives each station's mean slide."""
    # Looking further than the mask would find stains beside the crack.
    under_mask = dark * (np.abs(_OFFSETS) <= reach[:, None, None])
    # Each line borrows from its neighbours, or the surface's grain would line up into a false band.
    smooth = _BORROWING @ under_mask
    peak = smooth.max(axis=2, keepdims=True)
    weight = np.minimum(np.maximum(smooth - 0.35 * peak, 0), 0.3 * np.abs(peak))
    shift = weight @ _OFFSETS / (weight.sum(axis=2) + 1e-9)
    x = (shift.reshape(-1, 1) + np.arange(_SAMPLES, dtype=np.float32)).astype(np.float32)
    y = np.broadcast_to(np.arange(len(x), dtype=np.float32)[:, None], x.shape)
    slid = cv2.remap(dark.reshape(x.shape), x, y, cv2.INTER_LINEAR)
    return np.asarray(slid, np.float32).reshape(dark.shape), shift.mean(axis=1)


def _fit(profile: Floats, step_px: float) -> tuple[Floats, Floats, Floats]:
    """Least squares against every band at once; a parabola finds the width between two of them."""
    bands, norms = _bands(step_px)
    folded = profile[:, _SAMPLES // 2 :] + profile[:, _SAMPLES // 2 - 1 :: -1]  # Bands are symmetric.
    # Products this small stay on one thread. Larger ones wake BLAS's, which spin on the network's cores.
    match = np.empty((len(profile), *norms.shape), np.float32)
    for i in range(0, len(profile), 64):
        np.matmul(folded[i : i + 64], bands, out=match[i : i + 64].swapaxes(0, 1))
    best = match.argmax(axis=2)
    middle = best.clip(1, len(_WIDTHS) - 2)
    at = middle + np.arange(0, match.size, len(_WIDTHS)).reshape(middle.shape)
    low, top, high = (match.take(at + side) for side in (-1, 0, 1))
    between = (0.5 * (high - low) / np.maximum(2 * top - low - high, 1e-9)).clip(-1, 1)
    width = np.where(best < len(_WIDTHS) - 1, (_WIDTHS[middle] + 0.5 * between) * step_px, np.nan)
    if step_px > 1:  # Under a wide mask, the samples are too far apart to size a fine band.
        width[width < 3 * step_px] = np.nan
    darkness = top / norms[np.arange(len(BLURS_PX)), middle]
    energy = (profile**2).sum(axis=1, keepdims=True) + 1e-9
    return width, darkness, np.maximum(1 - np.maximum(top, 0) ** 2 / energy, 0)


@cache
def _bands(step_px: float) -> tuple[Floats, Floats]:
    """Half of every blurred band, less its mean and at unit length; and the `(blurs, widths)` lengths."""
    # Reading between samples blurs too, which matters once they are far apart.
    blur, half = np.maximum(BLURS_PX[:, None, None] / step_px, 0.35), _WIDTHS[:, None] / 2
    bands = _share_below((_OFFSETS + half) / blur) - _share_below((_OFFSETS - half) / blur)
    bands -= bands.mean(axis=2, keepdims=True)
    norms = np.linalg.norm(bands, axis=2)
    return np.ascontiguousarray(
        (bands / norms[..., None])[..., _SAMPLES // 2 :].swapaxes(1, 2), np.float32
    ), norms
