"""A crack's two edges, found on each line across it. They need no clean band: either may be ragged."""

import numpy as np

from crackkeras.measuring.pictures import Floats

_BEYOND_MASK = 0.3  # Outside the mask, only what is four fifths as dark as the crack's floor is crack.
_MOST_LIKENESS = 0.35
_LEAST_CONTRAST = 0.1
_LEAST_CONTRAST_TO_GRAIN = 3.0


def find_edges(light: Floats, radius: Floats) -> tuple[Floats, Floats]:
    """Read `(n, lines, samples)` of light, centred on the crack, given the mask's radius in samples.

    An edge is where the run that is more like the crack's floor than like the surface ends. So a pebble in
    the crack does not stop it, and a dark pit beside the crack does not draw it out.

    Returns each station's width in samples, NaN where the crack does not stand out, and its
    floor's darkness.
    """
    count, lines, samples = light.shape
    half = samples // 2
    # In tones, as the eye has them: in light, a few white stones would outweigh all the rest of a surface.
    tone = np.sqrt(np.maximum(light, 0))
    sides = np.stack([tone[..., half - 1 :: -1], tone[..., half:]])
    profile, out = sides.mean(axis=2), np.arange(half, dtype=np.float32) + 0.5
    under = out <= np.maximum(radius, 1)[:, None]
    darkest = np.sort(np.concatenate(np.where(under, profile, 9), axis=1), axis=1).cumsum(axis=1)
    quarter = np.maximum(under.sum(axis=1) // 2, 1)
    floor = darkest[np.arange(count), quarter - 1] / quarter

    beside = (out > np.minimum(radius + half, 1.6 * half)[:, None] / 2).astype(np.float32)
    beside /= beside.sum(axis=1, keepdims=True)
    surfaces = (profile * beside).sum(axis=2)
    grain = np.sqrt(((profile - surfaces[..., None]) ** 2 * beside).sum(axis=2).mean(axis=0))
    surface = surfaces.min(axis=0)  # The darker side, or a shadow along the crack would be part of it.
    contrast = np.maximum(surface - floor, 1e-4).astype(np.float32)

    likeness = ((surface[:, None, None] - sides) / contrast[:, None, None]).clip(0, 1)
    gain = likeness - (0.5 + _BEYOND_MASK * ~under).astype(np.float32)[:, None]
    before, after = (gain @ np.tri(half + 1, half, -1, np.float32).T).argmax(
        axis=3
    )  # Running sums, from none.
    # The middle half of the lines: a chip or a stone at the others does not count.
    middle = np.sort(before + after, axis=1)[:, lines // 4 : -lines // 4]
    is_clear = (contrast > _LEAST_CONTRAST * surface) & (contrast > _LEAST_CONTRAST_TO_GRAIN * grain)
    is_clear &= np.einsum("snlx,nx->n", likeness, beside) / (2 * lines) < _MOST_LIKENESS
    is_clear &= (middle[:, 0] > 0) & (middle[:, -1] < 0.8 * samples)
    width = np.where(is_clear, middle.mean(axis=1), np.nan)
    return width, 1 - (floor / np.maximum(surface, 1e-3)) ** 2
