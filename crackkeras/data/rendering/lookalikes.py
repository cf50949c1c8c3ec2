"""Things that are long, thin or dark and are not cracks. Any real crack beneath them stays visible."""

import cv2
import numpy as np
from numpy.random import Generator

from crackkeras.data.rendering import brush
from crackkeras.data.rendering.brush import Line, Pixels
from crackkeras.data.rendering.markings import paint_edge, writing


def add_lookalike(photo: Pixels, rng: Generator) -> Pixels:
    """Return the photo with one kind of look-alike drawn on it."""
    kinds = (
        *[_seams] * 4,
        *[_joints, _masonry, writing] * 3,
        *[_shadow] * 3,
        *(_wires, _paint, paint_edge, _stains, _streaks, _grass),
    )
    return kinds[rng.integers(len(kinds))](photo, rng)


def _blank(photo: Pixels) -> Pixels:
    return np.zeros(photo.shape[:2], np.uint8)


def _straight(photo: Pixels, direction: complex, rng: Generator) -> Line:
    reach = np.array([-1.5, 1.5]) * max(photo.shape)
    return np.asarray(brush.somewhere(rng, photo.shape) + direction * reach)


def _lit_lip(photo: Pixels, cover: Pixels, opacity: float) -> Pixels:
    return brush.tint(photo, np.roll(cover, (2, 2), (0, 1)), (255, 255, 255), opacity)


def _groove(photo: Pixels, cover: Pixels, rng: Generator) -> Pixels:
    """Sink `cover` into the surface, with edges that are clean or worn, and perhaps a lit lip."""
    if rng.random() < 0.6:
        worn = cv2.addWeighted(brush.soften(cover, 1.2), 1, brush.clouds(rng, cover.shape, 3), 0.4, -50)
        cover = cv2.threshold(worn, 100, 255, cv2.THRESH_BINARY)[1]
    cover = brush.soften(cover, rng.uniform(0.5, 1.3))
    cover = brush.thin_out(
        cover, brush.clouds(rng, cover.shape, rng.uniform(4, 40), int(rng.integers(60, 250)))
    )
    if rng.random() < 0.3:
        photo = _lit_lip(photo, cover, rng.uniform(0.1, 0.4))
    return brush.darken(photo, cover, rng.uniform(0.2, 0.95))


def _joints(photo: Pixels, rng: Generator) -> Pixels:
    """Saw cuts, slab joints, and the rim of a manhole."""
    direction = brush.built_heading(rng)
    lines = [_straight(photo, direction * 1j ** rng.integers(2), rng) for _ in range(rng.integers(1, 5))]
    slab = lines[0] + np.array([[0], [1j]]) * np.diff(lines[0])
    outline = np.concatenate([slab[0], slab[1, ::-1]])
    if rim := rng.random() < 0.12:
        ring = np.exp(1j * np.linspace(0, 2 * np.pi, 64)) * rng.uniform(20, 250)
        centre = brush.somewhere(rng, photo.shape)
        outline = centre + direction * (ring.real + 1j * ring.imag * rng.uniform(0.4, 1))
        lines = [outline]
    if rim or rng.random() < 0.4:  # What lies beyond a joint was poured on another day, or is iron.
        beyond = brush.soften(brush.fill(_blank(photo), outline), 0.8)
        photo = brush.darken(photo, beyond, rng.uniform(0.2, 0.55) if rim else rng.uniform(0.05, 0.3))
    return _groove(photo, brush.stroke(_blank(photo), lines, brush.log_uniform(rng, 1, 12)), rng)


def _seams(photo: Pixels, rng: Generator) -> Pixels:
    """Where boards or blocks met: as fine, chipped and broken as a crack, but holding one course."""
    direction, step = brush.built_heading(rng), rng.uniform(2, 9)
    lines = [_straight(photo, direction, rng) for _ in range(rng.integers(1, 4))]
    for _ in range(rng.integers(3)):
        foot = rng.choice(lines).mean() + direction * rng.normal(0, 40)
        lines.append(foot + 1j * direction * np.array([0, rng.choice([-1, 1]) * rng.uniform(30, 200)]))
    chipping = 1j * rng.uniform(0.1, 1)
    for number, (start, end) in enumerate(lines):
        points = int(abs(end - start) / step)
        aside = chipping * rng.normal(size=points) * (end - start) / abs(end - start)
        lines[number] = np.linspace(start, end, points) + aside
    cover = brush.stroke(_blank(photo), lines, brush.log_uniform(rng, 1, 4))
    if rng.random() < 0.5:  # Grout that bled, or dirt that lodged.
        photo = brush.darken(photo, brush.soften(cover, rng.uniform(2, 5)), rng.uniform(0.1, 0.6))
    for grain in (rng.uniform(2, 6), rng.uniform(10, 60)):
        cover = brush.thin_out(cover, cv2.convertScaleAbs(brush.clouds(rng, cover.shape, grain), alpha=1.8))
    cover = brush.soften(cover, rng.uniform(0.4, 1))
    if rng.random() < 0.4:
        photo = _lit_lip(photo, cover, rng.uniform(0.1, 0.5))
    return brush.darken(photo, cover, brush.log_uniform(rng, 0.2, 0.95))


def _masonry(photo: Pixels, rng: Generator) -> Pixels:
    """Tiles, or bricks in a running bond, with dark or pale mortar."""
    course = brush.log_uniform(rng, 16, 220)
    length, bond = (course, 0) if rng.random() < 0.45 else (course * rng.uniform(1.8, 3.5), 0.5)
    reach = 0.75 * max(photo.shape)
    rows = np.arange(-reach - course * rng.random(), reach, course)[:, None]
    heads = (
        np.arange(-reach - length * rng.random(), reach, length)
        + np.arange(len(rows))[:, None] % 2 * bond * length
    )
    beds = np.array([-reach, reach]) + 1j * rows
    ends = (heads + 1j * rows).reshape(-1, 1) + np.array([0, 1j * course])
    lines = (
        np.concatenate([beds, ends]) * brush.built_heading(rng) + complex(photo.shape[1], photo.shape[0]) / 2
    )
    mortar = brush.stroke(_blank(photo), lines, brush.log_uniform(rng, 1, course / 6))
    if rng.random() < 0.6:
        count, bricks = cv2.connectedComponents(255 - mortar, connectivity=4)
        fired = np.r_[0, rng.integers(120, 256, count)].astype(np.uint8)[bricks]
        colour = rng.uniform(110, 190), rng.uniform(50, 110), rng.uniform(30, 90)
        photo = brush.tint(photo, brush.soften(fired, 0.8), colour, rng.uniform(0.15, 0.55))
        if rng.random() < 0.5:
            return brush.tint(photo, brush.soften(mortar, 0.8), (225, 220, 210), rng.uniform(0, 0.5))
    return _groove(photo, mortar, rng)


def _wires(photo: Pixels, rng: Generator) -> Pixels:
    """Cables, their shadows, and tyre marks: smooth where a crack is ragged, and with no end in view."""
    along = np.linspace(-1.5, 1.5, 64)
    curves = [
        brush.somewhere(rng, photo.shape)
        + brush.heading(rng)
        * max(photo.shape)
        * (along + 1j * (rng.normal(0, 0.2) * along**2 + rng.normal(0, 0.1) * along**3))
        for _ in range(rng.integers(1, 4))
    ]
    cover = brush.stroke(_blank(photo), curves, brush.log_uniform(rng, 1, 8))
    return brush.darken(photo, brush.soften(cover, brush.log_uniform(rng, 0.5, 2.5)), rng.uniform(0.3, 0.9))


def _paint(photo: Pixels, rng: Generator) -> Pixels:
    """A worn lane marking, single or double."""
    direction, width = brush.built_heading(rng), brush.log_uniform(rng, 5, 70)
    line = _straight(photo, direction, rng)
    lines = [line, line + 1j * direction * width * rng.uniform(1.2, 2)][: rng.integers(1, 3)]
    wear = brush.clouds(rng, photo.shape, rng.uniform(2, 10), int(rng.integers(0, 230)))
    cover = brush.thin_out(brush.soften(brush.stroke(_blank(photo), lines, width), 0.8), wear)
    return brush.tint(
        photo, cover, (250, 245, 240) if rng.random() < 0.6 else (245, 195, 40), rng.uniform(0.4, 0.7)
    )


def _blotches(photo: Pixels, grain: float, level: float, rng: Generator) -> Pixels:
    field = cv2.addWeighted(
        brush.clouds(rng, photo.shape, grain), 0.8, brush.clouds(rng, photo.shape, max(2, grain / 5)), 0.2, 0
    )
    return cv2.threshold(field, level, 255, cv2.THRESH_BINARY)[1]


def _shadow(photo: Pixels, rng: Generator) -> Pixels:
    """The shade of leaves or of a pole, or a patch of newer asphalt."""
    if rng.random() < 0.5:
        cover = _blotches(photo, brush.log_uniform(rng, 20, 150), rng.uniform(110, 160), rng)
    else:
        cover = brush.stroke(_blank(photo), _straight(photo, brush.heading(rng), rng), rng.uniform(35, 200))
    cover = brush.soften(cover, brush.log_uniform(rng, 0.7, 6))
    shaded = brush.darken(photo, cover, rng.uniform(0.25, 0.75))
    return brush.tint(shaded, cover, (40, 55, 100), rng.uniform(0, 0.2))  # Only the sky lights it.


def _stains(photo: Pixels, rng: Generator) -> Pixels:
    """Oil spots, moss and blowholes."""
    cover = _blotches(photo, brush.log_uniform(rng, 5, 40), rng.uniform(205, 235), rng)
    return brush.darken(photo, brush.soften(cover, rng.uniform(0.6, 2)), rng.uniform(0.3, 0.8))


def _streaks(photo: Pixels, rng: Generator) -> Pixels:
    """Run-off down a wall, tining, and a line-scan camera's stripes."""
    height, width = photo.shape[:2]
    coarse = rng.random((rng.integers(2, 6), int(width / rng.uniform(2, 10)) + 1)) ** rng.uniform(1, 8) * 255
    coarse = coarse.T if rng.random() < 0.5 else coarse
    cover = cv2.resize(coarse.astype(np.uint8), (width, height), interpolation=cv2.INTER_CUBIC)
    return brush.darken(photo, cover, rng.uniform(0.15, 0.55))


def _grass(photo: Pixels, rng: Generator) -> Pixels:
    """A tuft of grass, or fallen needles."""
    count, along = rng.integers(4, 30), np.linspace(0, 1, 6)
    roots = brush.somewhere(rng, photo.shape) + rng.normal(0, rng.uniform(5, 70), (count, 2)).view(complex)
    spans = rng.uniform(12, 70, (count, 1)) * np.exp(2j * np.pi * rng.random((count, 1)))
    blades = roots + spans * (along + 1j * rng.normal(0, 0.2, (count, 1)) * along**2)
    cover = brush.soften(brush.stroke(_blank(photo), blades, rng.uniform(1, 2.5)), 0.6)
    colour = (rng.uniform(30, 90), rng.uniform(70, 130), 30.0) if rng.random() < 0.6 else (110.0, 75.0, 40.0)
    return brush.tint(photo, cover, colour, rng.uniform(0.6, 1))
