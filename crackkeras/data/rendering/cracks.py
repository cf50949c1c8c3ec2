"""Cracks drawn on any surface, with exact labels. They supply the faint hairlines that labelled sets lack."""

import cv2
import numpy as np
from numpy.random import Generator

from crackkeras.data.rendering import brush
from crackkeras.data.rendering.brush import Line, Pixels

_SUPERSAMPLE = 2
_PIECES = 8
_POINTS = 64
_SMOOTH_TEXTURE = 0.055


def add_crack(photo: Pixels, rng: Generator, *, widest: float = 10) -> tuple[Pixels, Pixels]:
    """Return the photo with a ragged, branching crack on it, and where that crack is, as bool `(H, W)`."""
    shape = photo.shape[:2]
    width = brush.log_uniform(rng, 0.8, widest)
    roughness = rng.uniform(0.04, 0.17)
    middle, reach = brush.somewhere(rng, shape), brush.heading(rng) * max(shape)
    ends = middle - reach * rng.uniform(0.3, 1), middle + reach * rng.uniform(0.3, 1)
    trunk = np.concatenate(
        [_wander(ends[0], middle, roughness, rng), _wander(middle, ends[1], roughness, rng)]
    )
    branches = [(trunk, width)]
    for _ in range(rng.choice([0, 0, 1, 2, 4])):
        root = rng.choice(trunk)
        tip = root + brush.heading(rng) * max(shape) * rng.uniform(0.15, 0.7)
        branches.append((_wander(root, tip, roughness, rng), width * rng.uniform(0.5, 1)))

    fine = _fine_sheet(shape)
    for line, usual in branches:
        step = len(line) // _PIECES
        for start in range(0, len(line) - 1, step):
            # OpenCV draws thick lines a pixel wider than asked.
            tip = 0.5 if start + 2 * step >= len(line) else 1
            thickness = usual * tip * rng.uniform(0.6, 1.4) * _SUPERSAMPLE - 1
            brush.stroke(fine, _finer(line[start : start + step + 1]), thickness)
    return _sink(photo, fine, [line for line, _ in branches], width, rng, unevenness=0.5)


def add_gap(photo: Pixels, rng: Generator) -> tuple[Pixels, Pixels]:
    """As `add_crack`, for a fracture 8 to 70 px wide, whose two sides fit each other as they drew apart."""
    shape, width = photo.shape[:2], brush.log_uniform(rng, 8, 70)
    middle, way = brush.somewhere(rng, shape), brush.heading(rng)
    roughness, reach = rng.uniform(0.04, 0.14), way * max(shape) * 1.5
    line = np.r_[
        _wander(middle - reach, middle, roughness, rng), _wander(middle, middle + reach, roughness, rng)
    ]
    opening = 0.5j * way * width * np.linspace(rng.uniform(0.3, 1.5), rng.uniform(0.3, 1.5), len(line))
    chips = rng.normal(0, width * rng.uniform(0.01, 0.07), (2, len(line), 2)).view(complex)[..., 0]
    sides = line + opening + chips[0], line - opening + chips[1]
    cover = brush.fill(np.zeros(shape, np.uint8), np.r_[sides[0], sides[1][::-1]])
    crack, cover = cover > 0, brush.soften(cover, rng.uniform(0.6, 1 + width / 25))
    if rng.random() < 0.4:  # Broken lips, which catch the light or hold dirt.
        lips = brush.thin_out(brush.soften(cover, width / 3), brush.clouds(rng, shape, width / 2))
        level = float(rng.choice([30, 230]))
        photo = brush.tint(photo, lips, (level, level, level), rng.uniform(0.3, 0.9))
    # The gap hides the surface's own pattern. Rubble and a lit wall show dimly in its place.
    inside = brush.thin_out(brush.clouds(rng, shape, width), brush.clouds(rng, shape, rng.uniform(2, 9), 110))
    wall = brush.soften(brush.stroke(np.zeros(shape, np.uint8), sides[0], width * 0.7), width / 6)
    dim = cv2.addWeighted(inside, rng.uniform(0, 0.35), wall, rng.uniform(0, 0.25), rng.uniform(5, 45))
    tone = np.array(cv2.mean(photo)[:3])
    return cv2.add(
        brush.darken(photo, cover, 1), (brush.thin_out(dim, cover)[..., None] * tone / 255).astype(np.uint8)
    ), crack


def add_smooth_crack(photo: Pixels, rng: Generator) -> tuple[Pixels, Pixels]:
    """As `add_crack`, for the clean cracks of plaster and fine concrete.

    Unlike a joint it is not chipped, and unlike a wire it stops or closes on itself in view.
    """
    shape, side = photo.shape[:2], max(photo.shape[:2])
    width = brush.log_uniform(rng, 0.8, 28)
    centre = complex(shape[1], shape[0]) / 2
    start = centre + side * complex(*rng.uniform(-0.45, 0.45, 2))
    inwards = np.exp(1j * (np.angle(centre - start) + rng.normal(0, 0.4)))
    if rng.random() < 0.5:  # Joints mostly lie square in a photo, and that alone must not mark one.
        inwards = 1j ** (np.rint(np.angle(inwards) / (np.pi / 2)) + rng.normal(0, rng.choice([0.003, 0.06])))
    if rng.random() < 0.1:
        radius, ring = rng.uniform(0.25, 0.8) * side, np.exp(2j * np.pi * np.linspace(0, 1, _POINTS)) + 1
        lines = [start + inwards * radius * (ring.real + 1j * rng.uniform(0.45, 1.3) * ring.imag)]
    else:
        lines = [_glide(start, inwards * side * rng.uniform(0.5, 1.8), rng)]
        for _ in range(rng.choice([0, 0, 0, 1, 2, 3])):
            turn = 1j ** (rng.choice([-1, 1]) * rng.choice([1, rng.uniform(0.25, 1)]))
            reach = inwards * turn * side * rng.uniform(0.3, 1.2)
            root = rng.choice(rng.choice(lines)[: _POINTS * 2 // 3])
            lines.append(_glide(root - reach * rng.choice([0, rng.uniform(0.15, 0.5)]), reach, rng))

    fine = _fine_sheet(shape)
    swell = 1 + rng.choice([0, 0.2, 0.6]) * np.cos(
        np.linspace(0, rng.uniform(3, 12), _POINTS) + rng.uniform(0, 7)
    )
    for line in lines:
        brush.ribbon(fine, _finer(line), width * swell * _SUPERSAMPLE - 1)
    return _sink(photo, fine, lines, width, rng, unevenness=rng.uniform(0, 0.3))


def is_smooth(photo: Pixels) -> bool:
    """Whether a surface could crack cleanly. On a coarse one, a clean line is a wire, a shadow or a cut."""
    return _texture(photo) < _SMOOTH_TEXTURE


def _texture(photo: Pixels) -> float:
    grey = photo[::4, :, 1].astype(np.int16)
    return float(np.abs(grey[:, 2:] - grey[:, :-2]).mean() / (grey.mean() + 1))


def _fine_sheet(shape: tuple[int, ...]) -> Pixels:
    return np.zeros((shape[0] * _SUPERSAMPLE, shape[1] * _SUPERSAMPLE), np.uint8)


def _finer(line: Line) -> Line:
    return line * _SUPERSAMPLE + 0.5 + 0.5j


def _sink(
    photo: Pixels, fine: Pixels, lines: list[Line], width: float, rng: Generator, *, unevenness: float
) -> tuple[Pixels, Pixels]:
    """Darken the photo where `fine` is marked. Labellers draw hairlines about 3 px wide, and so does this."""
    shape = photo.shape[:2]
    cover = cv2.resize(fine, shape[::-1], interpolation=cv2.INTER_AREA)
    crack = (cover > 100) | (brush.stroke(np.zeros(shape, np.uint8), lines, 2) > 0)

    if rng.random() < 0.25:  # Damp or dirt along the edges.
        photo = brush.darken(photo, brush.soften(cover, rng.uniform(2, 4)), rng.uniform(0.1, 0.5))
    patches = brush.clouds(rng, shape, 7, low=int(255 * (1 - unevenness)))
    cover = brush.thin_out(brush.soften(cover, rng.uniform(0.4, 1.1)), patches)
    # On a rough surface a crack must be darker to be seen at all.
    faintest = min(0.9, (0.1 + 3 * _texture(photo)) * (1 + 0.8 / width) + 0.08 * unevenness * min(width, 10))
    return brush.darken(photo, cover, brush.log_uniform(rng, faintest + 0.05, 0.98)), crack


def _glide(start: complex, reach: complex, rng: Generator) -> Line:
    """A line as long as `reach` that is straight, bent or gently waving."""
    along = np.linspace(0, 1, _POINTS)
    bend, wave = [(0, 0), (0, 0), (1, 0), (0.3, 1)][rng.integers(4)]
    bearing = bend * rng.normal(0, 1.5) * along
    for turns in rng.uniform(1, 6, 2):
        bearing += wave * rng.uniform(0.1, 0.5) * np.sin(2 * np.pi * (turns * along + rng.random()))
    return np.asarray(start + reach * np.cumsum(np.exp(1j * bearing)) / _POINTS)


def _wander(start: complex, end: complex, roughness: float, rng: Generator) -> Line:
    """A line that is ragged at every scale, by pushing midpoints aside."""
    line = np.array([start, end])
    for level in range(6):
        finer = np.empty(2 * len(line) - 1, complex)
        aside = rng.normal(0, roughness * (1 + 0.12 * level), len(line) - 1)
        finer[::2], finer[1::2] = line, line[:-1] + np.diff(line) * (0.5 + 1j * aside)
        line = finer
    return line
