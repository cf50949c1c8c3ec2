"""Which classes a mask picture holds, seen through JPEG noise, soft edges, palettes and transparency."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from crackkeras.errors import InputError
from crackkeras.media.decoding import Bitmap
from crackkeras.media.photos import to_8_bits, to_rgb, white_level

CLASS_NUMBERS = 32  # Levels under this are too dark to be paint.
NOISE = 24  # JPEG and resizing leave a flat colour within this many levels of itself.
FRINGE = 80  # Around a line they leave colours within this many levels of a blend of line and ground.

Colour = tuple[int, ...]


@dataclass(frozen=True)
class Shade:
    """One class of pixels. `number` is its palette index or grey level, if it has either."""

    number: int | None
    colour: Colour
    share: float

    def __str__(self) -> str:
        return "#{:02x}{:02x}{:02x}".format(*self.colour) if self.number is None else str(self.number)


@dataclass(frozen=True)
class Shading:
    """A picture as its classes.

    Attributes:
        codes: uint8 `(H, W)`. Pixel `p` is of the class `shades[owners[codes[p]]]`.
        blended: Whether there were in-between colours, each given to the nearest class.
    """

    shades: list[Shade]
    codes: NDArray[np.uint8]
    owners: NDArray[np.intp]
    blended: bool

    def paint(self, values: list[int]) -> NDArray[np.uint8]:
        """Give every pixel the value listed for its class."""
        return np.asarray(cv2.LUT(self.codes, np.array(values, np.uint8)[self.owners]), np.uint8)


def find_shades(picture: Bitmap) -> Shading:
    """Sort a picture's pixels into classes. Raises `InputError` if it looks like a photo."""
    pixels, palette = _flatten(picture)
    if pixels.ndim == 2:
        keys = pixels
        counts = cv2.calcHist([keys], [0], None, [256], [0, 256]).ravel()
        values = np.flatnonzero(counts)
        counts = counts[values]
        colours = np.repeat(values[:, None], 3, 1) if palette is None else palette[values].astype(int)
    else:
        keys = cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA).view("<u4")[..., 0]
        values, counts = np.unique(keys, return_counts=True)
        colours = values.view(np.uint8).reshape(-1, 4)[:, :3].astype(int)
    shares = counts / counts.sum(dtype=float)

    blended = picture.format == "JPEG" or not _are_classes(colours, indexed=palette is not None)
    if blended:
        shown = pixels if palette is None else palette[pixels]
        pure = _pure_colours(shown, colours, shares, lossy=picture.format == "JPEG")
        owners = np.argmin([np.square(colours - colour).sum(1) for colour in pure], axis=0)
        shades = [
            Shade(int(colour[0]) if np.ptp(colour) == 0 else None, tuple(colour.tolist()), float(share))
            for colour, share in zip(pure, np.bincount(owners, shares, len(pure)), strict=True)
        ]
    else:
        owners = np.arange(len(values))
        shades = [
            Shade(int(value) if pixels.ndim == 2 else None, tuple(colour.tolist()), float(share))
            for value, colour, share in zip(values, colours, shares, strict=True)
        ]
    if pixels.ndim == 3:
        codes = owners.astype(np.uint8)[np.searchsorted(values, keys)]
        return Shading(shades, codes, np.arange(256) % len(shades), blended)
    by_value = np.zeros(256, np.intp)
    by_value[values] = owners
    return Shading(shades, pixels, by_value, blended)


def _flatten(picture: Bitmap) -> tuple[NDArray[np.uint8], NDArray[np.uint8] | None]:
    """Opaque 8-bit pixels: `(H, W)` levels, `(H, W)` indices with their palette, or `(H, W, 3)` colours."""
    pixels, palette = _eight_bits(picture.pixels), picture.palette
    if palette is not None:
        used = palette[np.unique(pixels)]
        if len(np.unique(used, axis=0)) < len(used) <= CLASS_NUMBERS and picture.alpha is None:
            palette = None  # Nobody chose these colours, so the indices carry the meaning.
    elif picture.alpha is not None and picture.alpha.min() < picture.alpha.max():
        pixels = _without_alpha(to_rgb(Bitmap(pixels, picture.format)), _eight_bits(picture.alpha))
    if palette is not None and picture.alpha is not None and picture.alpha.min() < picture.alpha.max():
        colours = _without_alpha(to_rgb(picture), picture.alpha)
        if colours.shape[2] == 1:
            pixels, palette = colours, None
    if pixels.shape[2] == 3 and any((pixels[..., band] != pixels[..., 0]).any() for band in (1, 2)):
        return np.ascontiguousarray(pixels), None
    return np.ascontiguousarray(pixels[..., 0]), palette


def _eight_bits(samples: NDArray[Any]) -> NDArray[np.uint8]:
    """Class numbers stay as they are in any number type; levels and probabilities are scaled."""
    if samples.dtype == np.uint8:
        return samples
    samples = np.nan_to_num(samples * 1).clip(0)
    whole = samples.dtype.kind != "f" or bool((samples % 1 == 0).all())
    if whole and samples.max(initial=0, where=samples < samples.max()) < CLASS_NUMBERS:
        return np.asarray(np.where(samples > 254, 255, samples), np.uint8)
    return to_8_bits(samples, white_level(samples))


def _without_alpha(colours: NDArray[np.uint8], alpha: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """One paint on a clear layer is its own mask. Several are laid on a ground that is none of them."""
    seen = alpha > alpha.max() // 2
    paint = colours[seen]
    if np.ptp(paint, axis=0).max() == 0 or (
        paint.max() >= CLASS_NUMBERS and np.ptp(paint, axis=0).max() < FRINGE
    ):
        return np.asarray(seen * np.uint8(255))[..., None]
    black, white = (paint.max(1) < FRINGE).mean(), (paint.min(1) > 255 - FRINGE).mean()
    is_layer = seen.mean() < 0.5 and black > 0 and white == 0
    return np.where(seen[..., None], colours, np.uint8(255 if is_layer or white > 0.75 else 0))


def _are_classes(colours: NDArray[Any], *, indexed: bool) -> bool:
    """Whether every value in a lossless file was meant: class numbers, or a few distinct colours."""
    if len(colours) > CLASS_NUMBERS:
        return False
    is_grey = not np.ptp(colours, axis=1).any()
    few = len(colours) <= 4
    if (is_grey or few) and ((colours < CLASS_NUMBERS).all(1) | (colours == 255).all(1)).all():
        return True
    distinct = len(np.unique(_snapped(colours), axis=0)) == len(colours)
    return distinct and (few or (indexed and not is_grey and not _lie_on_a_line(colours)))


def _lie_on_a_line(colours: NDArray[Any]) -> bool:
    """Whether colours are blends of two, as in the palette of one paint with soft edges."""
    return bool(np.linalg.svd(colours - colours.mean(0), compute_uv=False)[1] < NOISE)


def _pure_colours(
    pixels: NDArray[np.uint8], colours: NDArray[Any], shares: NDArray[Any], *, lossy: bool
) -> list[NDArray[Any]]:
    """The ground, each colour that fills an area, and each that no blend of those explains."""
    dark = shares[colours.max(1) <= NOISE].sum()
    ground = np.zeros(3, int) if dark >= 0.25 else _snapped(colours[shares.argmax()])
    apart = np.abs(colours - ground).max(1)
    if dark < 0.5 and shares[np.abs(colours - colours[shares.argmax()]).max(1) <= 3].sum() < 0.4:
        raise InputError("looks like a photo, not a mask; give a picture of the cracks on a plain ground")
    pure = [ground]
    painted = shares[apart > NOISE].sum() * pixels.shape[0] * pixels.shape[1]
    for colour in _flat_colours(pixels, ground, lossy=lossy, at_least=max(16, 0.05 * painted)):
        if all(np.abs(colour - other).max() > NOISE for other in pure):
            pure.append(colour)
    tints = colours - colours.mean(1, keepdims=True)
    offsets = (colours - ground).astype(np.float32)
    while len(pure) < CLASS_NUMBERS:
        stray = apart > FRINGE
        for paint in pure[1:]:
            line, tint = paint - ground, paint - paint.mean()
            along = (offsets @ line / (line @ line)).clip(0, 1)
            stray &= np.abs(offsets - along[:, None] * line).max(1) > FRINGE
            # JPEG smears colour more than brightness, which leaves darker shades of the same hue.
            stray &= tints @ tint <= 0.9 * np.linalg.norm(tints, axis=1) * np.linalg.norm(tint)
        # A few stray pixels beside a known paint are its ringing.
        if shares[stray].sum() <= (0.02 * shares[apart > FRINGE].sum() if pure[1:] else 0):
            break
        farthest = (np.linalg.norm(offsets, axis=1) * stray).argmax()
        # A thin grey line is a faded white or black one. A thin coloured line may be of any strength.
        is_grey = np.ptp(colours[farthest]) <= NOISE and ground[0] in (0, 255)
        reach = 255 / apart[farthest] if is_grey else 1
        pure.append(_snapped(ground + offsets[farthest] * reach))
    return pure


def _flat_colours(
    pixels: NDArray[np.uint8], ground: NDArray[Any], *, lossy: bool, at_least: float
) -> list[NDArray[Any]]:
    """Colours other than the ground that many pixels share with all their neighbours, commonest first."""
    spread = np.atleast_3d(cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))).max(2)
    bands = np.atleast_3d(pixels)
    far = np.atleast_3d(cv2.absdiff(pixels, (*ground.tolist(), 0))).max(2) > NOISE  # type: ignore[call-overload]
    flat = bands[(spread <= (6 if lossy else 0)) & far].astype(int) * np.ones(3, int)
    found = []
    while len(flat) >= at_least:
        bins = (flat // 8) @ (1024, 32, 1)
        colour = np.median(flat[bins == np.bincount(bins).argmax()], axis=0)
        distance = np.abs(flat - colour).max(1)
        if (distance <= 6).sum() < at_least:
            break
        found.append(_snapped(colour))
        flat = flat[distance > NOISE]
    return found


def _snapped(colour: NDArray[Any]) -> NDArray[Any]:
    return np.where(colour <= NOISE, 0, np.where(colour >= 255 - NOISE, 255, np.rint(colour))).astype(int)
