"""The edge of a beam, a kerb or a patch, where one surface ends and shades another."""

import cv2
import numpy as np
from numpy.random import Generator

from crackkeras.data.rendering import brush
from crackkeras.data.rendering.brush import Line, Pixels
from crackkeras.media.masks import VOID

Labelled = tuple[Pixels, Pixels]
"""A photo and its labels."""


def add_ledge(front: Labelled, back: Labelled, rng: Generator) -> Labelled:
    """Cut `front` off along a worn edge, with `back` beyond it. A crack in deep shade becomes void.

    The shadow may be as black as a gap. But it holds one course, and only one of its sides is chipped.
    """
    (near, near_labels), (far, far_labels) = front, back
    beyond = brush.fill(np.zeros(near_labels.shape, np.uint8), _outline(near_labels.shape, rng))
    if rng.random() < 0.3:  # It is out of focus.
        far = brush.soften(far, rng.uniform(1, 3))
        far_labels = np.where(far_labels == 0, far_labels, VOID)
    reach = brush.log_uniform(rng, 2, 50)
    depth = cv2.distanceTransform(beyond, cv2.DIST_L2, 3)
    shadow = (255 * ((reach - depth) / (reach * rng.uniform(0.2, 1))).clip(0, 1)).astype(np.uint8)
    far = brush.darken(far, cv2.max(shadow, int(rng.integers(140))), rng.uniform(0.2, 0.97))
    far_labels = np.where((far_labels == 1) & (shadow > 127), VOID, far_labels)

    cover = brush.soften(beyond, rng.uniform(0.5, 1.3))
    seen = brush.thin_out(far, cv2.cvtColor(cover, cv2.COLOR_GRAY2RGB))
    return cv2.add(brush.darken(near, cover, 1), seen), np.where(beyond, far_labels, near_labels)


def _outline(shape: tuple[int, ...], rng: Generator) -> Line:
    """Half of the plane, or a corner of it."""
    side, points = 1.5 * max(shape), int(rng.integers(60, 200))
    wear = rng.normal(0, rng.uniform(0, 1.2), (2, points)) + rng.uniform(0, 3) * rng.random((2, points)) ** 12
    out = np.linspace(0, side, points) + 1j * wear
    turn = 1j ** (2 if rng.random() < 0.7 else rng.uniform(0.7, 1.3))
    round_the_back = 2 * side * turn ** np.linspace(0, 1, 5)
    outline = np.r_[out[0], round_the_back, turn * out[1, ::-1]]
    return np.asarray(
        brush.somewhere(rng, shape) + brush.built_heading(rng) * 1j ** rng.integers(4) * outline
    )
