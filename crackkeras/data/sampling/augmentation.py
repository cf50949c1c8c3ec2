"""Random changes of view and of light that leave a crack a crack."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from crackkeras.data.rendering import brush
from crackkeras.data.rendering.brush import Pixels
from crackkeras.media.masks import VOID


@dataclass(frozen=True, kw_only=True)
class Augmentation:
    """How samples are varied. A field that is not described is the share of samples that get that change.

    Attributes:
        flips: Whether to mirror left to right.
        turns: Whether to turn by quarters.
        zoom: The range of magnifications.
        unscaled: The share that skip zoom and rotation, and so keep the camera's own pixels.
        close_ups: The share magnified further, by up to four times.
        long_shots: The share shrunk further, by up to three times.
        on_cracks: The share of crops that are placed over a crack, not anywhere.
        on_alarms: The share that are placed over a false alarm instead, in photos where mining found one.
        lifted_cracks: The share that get a real crack from another photo.
        gaps: The share that get a rendered fracture, up to 70 px wide.
        smooth_cracks: The share of the samples of smooth surfaces that get a clean crack, if no ragged one.
        light: The strength of changes to brightness, contrast and colour, 0 to 1.
        camera: The share given blur, sharpening, noise or JPEG artefacts.
    """

    flips: bool = False
    turns: bool = False
    zoom: tuple[float, float] = (1, 1)
    rotation: float = 0
    unscaled: float = 0
    close_ups: float = 0
    long_shots: float = 0
    on_cracks: float = 0
    on_alarms: float = 0
    lookalikes: float = 0
    graffiti: float = 0
    rulers: float = 0
    lifted_cracks: float = 0
    gaps: float = 0
    rendered_cracks: float = 0
    smooth_cracks: float = 0
    light: float = 0
    grey: float = 0
    camera: float = 0


NONE = Augmentation(on_cracks=0.5)
MILD = Augmentation(flips=True, turns=True, on_cracks=0.5, light=0.5)


def random_view(how: Augmentation, rng: Generator) -> Pixels:
    """The 2 x 2 matrix that takes a step in the sample to a step in the photo."""
    angle = np.pi / 2 * int(rng.integers(4)) if how.turns else 0.0
    zoom = 1.0
    if rng.random() >= how.unscaled:
        angle += rng.uniform(0, np.pi / 2) if rng.random() < how.rotation else 0
        (low, high), kind = how.zoom, rng.random()
        far = (low / 3, low) if kind >= 1 - how.long_shots else (low, high)
        zoom = brush.log_uniform(rng, *((high, 4) if kind < how.close_ups else far))
    mirror = -1 if how.flips and rng.random() < 0.5 else 1
    cos, sin = np.cos(angle), np.sin(angle)
    return np.asarray(np.array([[cos * mirror, -sin], [sin * mirror, cos]]) / zoom)


def crop(pixels: Pixels, view: Pixels, size: int, spot: Pixels) -> tuple[Pixels, Pixels]:
    """Cut a square about `spot` (x, y) from RGB and labels, `(H, W, 4)`; return the two apart.

    The square is kept inside the photo if it fits. If not, the photo is mirrored at its edges.
    """
    # Warping does not average, so a much smaller view is cut large and then shrunk.
    if (factor := int(np.hypot(*view[0]) + 0.3)) > 1:
        return _shrunk(*crop(pixels, view / factor, size * factor, spot), size)
    middle = (np.array(pixels.shape[1::-1]) - 1) / 2
    half = (size - 1) / 2
    slack = np.maximum(middle - half * np.hypot(*view[0]), 0)
    centre = np.clip(spot, middle - slack, middle + slack)
    corner = np.round(centre - view @ (half, half))
    reached = corner + (size - 1) * np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) @ view.T
    low, high = np.floor(reached.min(axis=0)).astype(int) - 1, np.ceil(reached.max(axis=0)).astype(int) + 2
    # Warping mirrors an edge too, but pixel by pixel, which takes several times as long.
    part, matrix = _mirrored(pixels, low, high), np.column_stack([view, corner - low])

    def warp(interpolation: int) -> Pixels:
        return cv2.warpAffine(part, matrix, (size, size), flags=interpolation | cv2.WARP_INVERSE_MAP)

    photo = cv2.cvtColor(warp(cv2.INTER_LINEAR), cv2.COLOR_RGBA2RGB)
    return photo, cv2.extractChannel(warp(cv2.INTER_NEAREST), 3)


def _mirrored(pixels: Pixels, low: Pixels, high: Pixels) -> Pixels:
    """The pixels from (x, y) `low` up to `high`, which may lie outside the photo."""
    (left, top), (right, bottom) = np.maximum(-low, 0), np.maximum(high - pixels.shape[1::-1], 0)
    inside = pixels[low[1] + top : high[1], low[0] + left : high[0]]
    if not (left or top or right or bottom):
        return inside
    return cv2.copyMakeBorder(inside, top, bottom, left, right, cv2.BORDER_REFLECT_101)


def _shrunk(photo: Pixels, labels: Pixels, size: int) -> tuple[Pixels, Pixels]:
    """A hairline stays a crack, though it covers only part of each pixel that it crosses."""
    small, crack, void = (
        cv2.resize(part, (size, size), interpolation=cv2.INTER_AREA)
        for part in (photo, (labels == 1) * np.uint8(255), (labels == VOID) * np.uint8(255))
    )
    return small, np.where(crack > 75, 1, np.where((void > 75) | (crack > 25), VOID, 0)).astype(np.uint8)


def relight(photo: Pixels, how: Augmentation, rng: Generator) -> Pixels:
    """Change exposure, contrast and colour, and perhaps photograph the result with a poorer camera."""
    if how.light:
        gamma, gain, contrast = np.exp(rng.normal(0, how.light * np.array([0.25, 0.22, 0.25])))
        cast = 1 + rng.normal(0, 0.05 * how.light, 3)
        levels, mean = (np.arange(256) / 255) ** gamma, (cv2.mean(photo)[1] / 255) ** gamma
        # A bright photo is not brightened until its cracks burn out.
        table = (min(mean * gain, 0.92) + (levels - mean) * contrast * gain)[:, None] * cast * 255
        photo = cv2.LUT(photo, table.clip(0, 255).round().astype(np.uint8)[None])
    if rng.random() < how.grey:
        photo = cv2.cvtColor(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    return _degrade(photo, rng) if rng.random() < how.camera else photo


def _degrade(photo: Pixels, rng: Generator) -> Pixels:
    lens = rng.random()
    if lens < 0.4:
        photo = brush.soften(photo, rng.uniform(0.5, 1.6))
    elif lens < 0.5:
        photo = cv2.blur(photo, (int(rng.choice([3, 5])), 1)[:: rng.choice([1, -1])])
    elif lens < 0.65:
        amount = rng.uniform(0.3, 1.2)
        photo = cv2.addWeighted(photo, 1 + amount, brush.soften(photo, 1), -amount, 0)
    if rng.random() < 0.5:
        strength = rng.uniform(1, 9) / 32
        photo = cv2.addWeighted(photo, 1, brush.speckle(rng, photo.shape), strength, -128 * strength)
    if rng.random() < 0.3:
        stored = cv2.imencode(".jpg", photo, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 90))])[1]
        photo = np.asarray(cv2.imdecode(stored, cv2.IMREAD_COLOR))
    return photo
