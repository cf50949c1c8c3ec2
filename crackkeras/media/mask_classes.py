"""Which of a mask's classes a `crack_label` names, and what a class's shape says of it."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ImageColor

from crackkeras.errors import InputError
from crackkeras.media.shades import CLASS_NUMBERS, NOISE, Colour, Shade

BLACK: Colour = (0, 0, 0)
WHITE: Colour = (255, 255, 255)


def is_crack_name(name: str) -> bool:
    """Whether a class is simply called crack, as `Cracks` and `crack_2` are."""
    return re.sub(r"[\W\d_]", "", unicodedata.normalize("NFKC", name).casefold()) in ("crack", "cracks")


def is_stroke(region: NDArray[np.bool_]) -> bool:
    """Whether a region's largest piece is long and thin, and little of its outline is the picture's edge.

    That tells a crack traced in black from the black ground that is left beside a wide white one.
    """
    _, pieces, sizes, _ = cv2.connectedComponentsWithStats(region.view(np.uint8))
    piece = pieces == 1 + sizes[1:, cv2.CC_STAT_AREA].argmax()
    on_frame = region[[0, -1]].sum() + region[:, [0, -1]].sum()
    # The square of the outline is 16 times a square's area, and 20 times that of a strip of 2.6 by 1.
    return bool(on_frame < _outline(region) / 4 and _outline(piece) ** 2 > 20 * piece.sum())


def _outline(region: NDArray[np.bool_]) -> float:
    edges = cv2.findContours(region.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    return sum(cv2.arcLength(edge, closed=True) + 4 for edge in edges)


def are_specks(region: NDArray[np.bool_]) -> bool:
    pieces = cv2.connectedComponents(region.view(np.uint8))[0] - 1
    return pieces > 4 and bool(np.count_nonzero(region) < 3 * pieces)


def in_words(shade: Shade) -> str:
    names = {BLACK: "black", WHITE: "white"}
    if shade.colour in names and (shade.number in (0, 255) or any(shade.colour)):
        return names[shade.colour]
    return f"colour {shade}" if shade.number is None else f"value {shade}"


def named(shades: Sequence[Shade], label: str, slack: int) -> list[Shade]:
    """The classes that a `crack_label` picks, within `slack` levels. A mask may have none of them."""
    if re.fullmatch(r"\s*\d+\s*,\s*\d+\s*,\s*\d+\s*", label) and any(s.number is None for s in shades):
        return _coloured(shades, f"rgb({label})", slack)
    chosen = []
    for name in map(str.strip, label.split(",")):
        if not name.isdigit():
            chosen += _coloured(shades, name, slack)
        elif exact := [shade for shade in shades if shade.number == int(name)]:
            chosen += exact
        elif int(name) >= CLASS_NUMBERS:
            chosen += [
                shade for shade in shades if max(abs(c - int(name)) for c in shade.colour) <= slack / 4
            ]
    return chosen


def _coloured(shades: Sequence[Shade], name: str, slack: int) -> list[Shade]:
    try:
        wanted = np.array(ImageColor.getrgb(name)[:3])
    except ValueError:
        raise InputError(f"has no class called {name!r}; give --crack-label a number or a colour") from None
    found = [
        shade for shade in shades if np.abs(shade.colour - wanted).max() <= max(slack, NOISE * name.isalpha())
    ]
    if not found and name.isalpha() and np.ptp(wanted):  # Labelling tools show "red" as maroon.
        found = [s for s in shades if np.abs(_hue(np.array(s.colour)) - _hue(wanted)).max() < 0.25]
    return found


def _hue(colour: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(colour / max(colour.max(), 1))
