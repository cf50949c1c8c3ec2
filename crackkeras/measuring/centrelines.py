"""Branches made into smooth lines, whose length is the crack's and not that of a staircase of pixels."""

from collections import defaultdict
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from crackkeras.measuring.branches import Branch
from crackkeras.measuring.pictures import Complexes, Floats, Windowed, sample_mask, sample_roughly
from crackkeras.measuring.skeleton import Skeleton

_SMOOTHING_PX = 2.5
_FINE_RADIUS_PX = 9
_PAD = 20
_COMPLEX = np.array([1, 1j])
_GAUSSIAN = cv2.getGaussianKernel(_PAD + 1, _SMOOTHING_PX).ravel()
# Twice the blur less the blur done twice: it smooths the steps without pulling bends inwards.
_KERNEL = 2 * np.pad(_GAUSSIAN, _PAD // 2) - np.convolve(_GAUSSIAN, _GAUSSIAN)
_SAMPLES = 96
_Core = tuple[Floats, Floats, NDArray[np.bool_], float]


@dataclass(frozen=True)
class Centreline:
    """One branch, in pixels.

    Attributes:
        core: `(n, 2)` as x, y, about a pixel apart: the part clear of ends and junctions.
        radius: `(n,)`, the mask's radius along the core.
        in_gap: `(n,)`, where the core crosses a gap in the mask.
        gap_px: The length of those gaps.
        tips: `(2, 2)`, where the branch starts and stops.
    """

    core: Floats
    radius: Floats
    in_gap: NDArray[np.bool_]
    gap_px: float
    tips: Floats

    @property
    def points(self) -> Floats:
        return np.concatenate([self.tips[:1], self.core, self.tips[1:]])


def draw_centrelines(
    skeleton: Skeleton, branches: list[Branch], mask: Windowed, photo: Windowed | None
) -> list[Centreline]:
    """Smooth each branch, and carry it on to its junctions and to where the crack ends.

    Thinning bends a line near both, so those parts are cut off and drawn again along the tangent.
    """
    cores = [_core(skeleton, branch) for branch in branches]
    origin, heading, radius = _ends(cores)
    pixels = skeleton.points[[branch.pixels[end] for branch in branches for end in (0, -1)]].astype(float)
    ends_at = defaultdict(list)
    for index, node in enumerate(node for branch in branches for node in branch.nodes):
        ends_at[node].append(index)

    tips = np.empty_like(origin)
    if free := ends_at.pop(None, []):
        trimmed = np.hypot(*(pixels[free] - origin[free]).T)
        reach = _reach_in_mask(mask, origin[free], heading[free], trimmed + 2 * radius[free] + 2)
        if photo is not None:
            reach = _reach_in_photo(photo, origin[free], heading[free], radius[free], reach)
        tips[free] = origin[free] + reach[:, None] * heading[free]
    for ends in ends_at.values():
        tips[ends] = _meeting_point(
            origin[ends], heading[ends], pixels[ends].mean(axis=0), float(radius[ends].max())
        )
    return [Centreline(*core, pair) for core, pair in zip(cores, tips.reshape(-1, 2, 2), strict=True)]


def _core(skeleton: Skeleton, branch: Branch) -> _Core:
    points, radius = skeleton.points[branch.pixels] @ _COMPLEX, skeleton.radius[branch.pixels]
    steps = np.abs(points[1:] - points[:-1])
    along = np.concatenate([[0], steps.cumsum()])
    length = along[-1]
    start = min(along[(along >= 1.5 * radius).argmax()], length / 3)
    stop = max(along[::-1][(length - along >= 1.5 * radius)[::-1].argmax()], 2 * length / 3)
    count = max(2, round(stop - start) + 1)
    even = start + np.arange(count) * ((stop - start) / (count - 1))
    # A wide crack's middle swerves at every notch in its edges, so it is smoothed in longer steps.
    stride = min(int(radius.sum() / len(radius) / _FINE_RADIUS_PX) + 1, count - 1)
    coarse = even if stride == 1 else np.linspace(start, stop, count // stride + 1)
    smooth = _smoothed(np.interp(coarse, along, points))
    smooth = smooth if stride == 1 else np.interp(even, coarse, smooth)
    in_gap, gap_px = np.zeros(count, bool), 0.0
    for leap in (steps > 1.5).nonzero()[0]:
        # The mask reaches about its radius past the skeleton's last pixel.
        first, last = along[leap] + radius[leap] - 0.5, along[leap + 1] - radius[leap + 1] + 0.5
        in_gap |= (even > first) & (even < last)
        gap_px += max(float(last - first), 0)
    radius = np.interp(even, along, radius).astype(np.float32)
    return smooth.view(float).reshape(-1, 2), radius, in_gap, gap_px


def _smoothed(line: Complexes) -> Complexes:
    # Mirroring each end through itself carries the line straight on, so smoothing leaves the ends in place.
    inwards = np.minimum(np.arange(1, _PAD + 1), len(line) - 1)
    padded = np.concatenate([2 * line[0] - line[inwards[::-1]], line, 2 * line[-1] - line[-1 - inwards]])
    return np.asarray(np.convolve(padded, _KERNEL, "valid"))


def _ends(cores: list[_Core]) -> tuple[Floats, Floats, Floats]:
    """The place, outward direction and radius of both ends of each core."""
    inwards = [(points[::way], radius[::way].item(0)) for points, radius, *_ in cores for way in (1, -1)]
    origin = np.array([points[0] for points, _ in inwards])
    heading = origin - [points[min(len(points) - 1, int(size) + 6)] for points, size in inwards]
    return (
        origin,
        heading / np.maximum(np.hypot(*heading.T), 1e-9)[:, None],
        np.array([size for _, size in inwards]),
    )


def _meeting_point(origin: Floats, heading: Floats, junction: Floats, radius: float) -> Floats:
    """The point nearest to all the tangents, held to the skeleton's junction where they leave it open."""
    across = heading[:, ::-1] * (1, -1)
    misses = ((origin - junction) * across).sum(axis=1)
    shift = np.linalg.solve(across.T @ across + 0.1 * np.eye(2), across.T @ misses)
    return np.asarray(junction + shift * min(1, 1.5 * radius / max(np.hypot(*shift), 1e-9)))


def _reach_in_mask(mask: Windowed, origin: Floats, heading: Floats, farthest: Floats) -> Floats:
    """How far the mask goes on ahead, past any hole. It takes three lines not to slip off a thin mask."""
    step = farthest / _SAMPLES
    side = 0.7 * heading[:, ::-1] * (1, -1)
    starts = np.concatenate([origin - side, origin, origin + side])
    inside = sample_mask(mask, starts, np.tile(heading * step[:, None], (3, 1)), _SAMPLES)
    on_any: NDArray[np.bool_] = np.logical_or.reduce(inside.reshape(3, -1, _SAMPLES))
    return np.asarray((_SAMPLES - on_any[:, ::-1].argmax(axis=1)) * on_any.any(axis=1) * step)


def _reach_in_photo(
    photo: Windowed, origin: Floats, heading: Floats, radius: Floats, reach: Floats
) -> Floats:
    """Move each end to where the photo turns from dark to light, if it clearly does near the mask's end."""
    span = 10 + radius / 2
    step = 2 * span / _SAMPLES
    side = heading[:, ::-1] * (1, -1) * (0.4 * radius)[:, None]
    first = origin + (reach - span)[:, None] * heading
    starts = np.concatenate([first - side, first, first + side])
    light = sample_roughly(photo, starts, np.tile(heading * step[:, None], (3, 1)), _SAMPLES)
    light = light.reshape(3, -1, _SAMPLES).mean(axis=0)
    # The step from dark to light that explains most of what was read.
    before = np.arange(1, _SAMPLES)
    centred = light - light.mean(axis=1, keepdims=True)
    strength = -centred.cumsum(axis=1)[:, :-1] * np.sqrt(_SAMPLES / (before * (_SAMPLES - before)))
    moved = (strength.argmax(axis=1) + 0.5) * step - span
    clear = (strength.max(axis=1) > np.sqrt(0.6 * (centred**2).sum(axis=1))) & (np.abs(moved) < 0.7 * span)
    return np.asarray(np.where(clear, np.maximum(reach + moved, 0), reach))
