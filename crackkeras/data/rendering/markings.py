"""What people leave on a surface: writing, graffiti, the edges of paint, and rulers."""

import cv2
import numpy as np
from numpy.random import Generator

from crackkeras.data.rendering import brush
from crackkeras.data.rendering.brush import Line, Pixels

_LETTERS = list("0123456789.,=-+/0123456789ABCDEFGHKLMNPRSTVWXZabcdefghkmnrsuw")
_INKS = (
    (20, 20, 25),
    (20, 20, 25),
    (60, 60, 65),
    (30, 45, 130),
    (150, 30, 35),
    (235, 235, 230),
    (225, 200, 50),
)


def writing(photo: Pixels, rng: Generator) -> Pixels:
    """An inspector's figures, loops and arrows, in pencil, marker or chalk."""
    shape, width = photo.shape[:2], brush.log_uniform(rng, 1, 22)
    height = min(width * rng.uniform(5, 22), 260)
    cover = np.zeros(shape, np.uint8)
    for _ in range(rng.integers(1, 4)):
        start = brush.somewhere(rng, shape)
        if rng.random() < 0.6:
            words = "".join(rng.choice(_LETTERS, rng.integers(2, 7)))
            corner = int(start.real - height), int(start.imag + height / 2)
            cv2.putText(cover, words, corner, int(rng.choice([0, 6])), height / 24, 255, round(width))
        else:
            brush.stroke(cover, start + height * _flourish(rng), width)
    cover = brush.soften(_by_hand(cover, height, rng), rng.uniform(0.5, 0.7 + width / 5))
    grain = brush.clouds(rng, shape, rng.uniform(2, 12), int(rng.integers(60, 250)))
    ink = np.clip(_INKS[rng.integers(len(_INKS))] + rng.normal(0, 12, 3), 0, 255)
    return brush.tint(photo, brush.thin_out(cover, grain), tuple(ink), rng.uniform(0.45, 0.9))


def add_graffiti(photo: Pixels, rng: Generator) -> tuple[Pixels, Pixels]:
    """Return the photo with sprayed tags on it, and where they hide the surface, as bool.

    They are often as black as a gap. But their strokes are even and smooth, and fade at the edges.
    """
    shape, width = photo.shape[:2], brush.log_uniform(rng, 3, 40)
    height = width * rng.uniform(4, 12)
    strokes = [brush.somewhere(rng, shape) + height * _flourish(rng) for _ in range(rng.integers(1, 5))]
    if rng.random() < 0.5:  # Some hands turn sharp corners.
        strokes = [line[:: rng.integers(8, 20)] for line in strokes]
    cover = brush.stroke(np.zeros(shape, np.uint8), strokes, width)
    for _ in range(rng.choice([0, 0, 4])):
        drip = rng.choice(strokes[0]) + np.array([0, 1j * width * rng.uniform(1, 8)])
        brush.stroke(cover, drip, width / 6)
    mist = brush.soften(cover, width / 3)
    cover = cv2.addWeighted(
        brush.soften(cover, 0.5 + width * rng.uniform(0, 0.12)), 1, mist, rng.uniform(0, 0.6), 0
    )
    # The mist settles on the surface's peaks, which roughens the stroke's edge.
    cover = cv2.multiply(
        cover, brush.clouds(rng, shape, rng.uniform(1.5, 5), int(rng.integers(120, 250))), scale=1 / 210
    )
    ink = rng.uniform(5, 50) + rng.uniform(0, 15, 3) if rng.random() < 0.7 else rng.uniform(10, 200, 3)
    return brush.tint(photo, cover, tuple(ink), rng.uniform(0.8, 1)), cover > 127


def paint_edge(photo: Pixels, rng: Generator) -> Pixels:
    """Where a coat of paint or a repair ends, as a roller or a trowel left it."""
    shape, side = photo.shape[:2], max(photo.shape)
    along = np.linspace(-1.5, 1.5, 160) * side
    aside = rng.normal(0, rng.uniform(0, 1.5), 160).cumsum() + rng.normal(0, rng.uniform(0, 1), 160)
    outline = np.r_[along + 1j * (aside - aside[80]), side * np.array([1.5 + 2j, -1.5 + 2j])]
    cover = brush.fill(np.zeros(shape, np.uint8), brush.somewhere(rng, shape) + brush.heading(rng) * outline)
    colour = np.clip(rng.uniform(40, 240) + rng.normal(0, rng.choice([4, 35]), 3), 0, 255)
    return brush.tint(
        photo, brush.soften(cover, rng.uniform(0.5, 1.5)), tuple(colour), rng.uniform(0.2, 0.55)
    )


def add_ruler(photo: Pixels, rng: Generator) -> tuple[Pixels, Pixels]:
    """Return the photo with a ruler or a crack gauge on it, and where that hides the surface, as bool."""
    shape, breadth = photo.shape[:2], brush.log_uniform(rng, 35, 220)
    length, gauge = breadth * rng.uniform(2, 7), rng.random() < 0.5
    step = breadth / (rng.uniform(3, 9) if gauge else rng.uniform(8, 22))
    card, ink = np.zeros((2, int(breadth), int(length)), np.uint8)
    card[:] = 255
    for number, place in enumerate(np.arange(step, length - step, step)):
        reach = breadth * (0.45 if gauge or number % 10 == 0 else 0.3 if number % 5 == 0 else 0.2)
        thickness = 1 + number * step / 70 if gauge else step / 6
        brush.stroke(ink, place + np.array([0, 1j * reach]), thickness)
        if number % (2 if gauge else 10) == 0:
            corner, words = (int(place - breadth / 10), int(breadth * 0.75)), f"{number / 10:g}"
            cv2.putText(ink, words, corner, 0, breadth / 170, 255, 1 + int(breadth / 110))
    angle = rng.choice([0, 90, rng.uniform(0, 360)]) + rng.normal(0, 3)
    matrix = cv2.getRotationMatrix2D((length / 2, breadth / 2), angle, 1)
    matrix[:, 2] = matrix[:, 2] + rng.random(2) * shape[::-1] - (length / 2, breadth / 2)
    card, ink = (brush.soften(cv2.warpAffine(part, matrix, shape[::-1]), 0.7) for part in (card, ink))
    shift = np.array([[1, 0, rng.normal(0, 2)], [0, 1, rng.normal(0, 2)]])
    shadow = brush.soften(cv2.warpAffine(card, shift, shape[::-1]), rng.uniform(0.7, 2))
    colour = rng.uniform(0.65, 1) * np.array(
        [(245, 245, 240), (245, 215, 60), (190, 190, 195)][rng.integers(3)]
    )
    photo = brush.tint(brush.darken(photo, shadow, rng.uniform(0, 0.7)), card, tuple(colour), 1)
    return brush.darken(photo, ink, rng.uniform(0.6, 0.95)), card > 127


def _flourish(rng: Generator) -> Line:
    """A smooth stroke of the wrist, about a unit across."""
    along = np.linspace(0, rng.uniform(2, 14), 80)
    swings = sum(
        rng.uniform(0.1, 0.6) * brush.heading(rng) * np.exp(1j * rate * along) for rate in rng.normal(0, 1, 3)
    )
    return np.asarray(swings + brush.heading(rng) * along * rng.uniform(0, 0.3))


def _by_hand(cover: Pixels, height: float, rng: Generator) -> Pixels:
    """Bend and turn printed letters until they look written."""
    rows, columns = np.indices(cover.shape, np.float32)
    bends = [
        (brush.clouds(rng, cover.shape, max(height / 2, 8)) - np.float32(128)) * (height / 1200) for _ in "xy"
    ]
    bent = cv2.remap(
        cover, columns + bends[0].astype(np.float32), rows + bends[1].astype(np.float32), cv2.INTER_LINEAR
    )
    turn = cv2.getRotationMatrix2D((cover.shape[1] / 2, cover.shape[0] / 2), rng.normal(0, 35), 1)
    return cv2.warpAffine(bent, turn, cover.shape[::-1])
