"""The one mask reader, which works out how a picture marks cracks, and the one mask writer."""

import re
import struct
import unicodedata
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

from crackkeras.errors import InputError
from crackkeras.media.decoding import Bitmap, check_size, decode
from crackkeras.media.files import PHOTO_SUFFIXES, replacing
from crackkeras.media.shades import CLASS_NUMBERS, NOISE, Shade, find_shades

VOID = 255
MASK_SUFFIXES = PHOTO_SUFFIXES | {".mat", ".npy"}

_VOC_VOID = (224, 224, 192)
# Our own masks say how to read them, so that one that is mostly crack is not taken for black on white.
_NOTE = b"tEXtcrackkeras\0white is crack"
_NOTE_CHUNK = struct.pack(">I", len(_NOTE) - 4) + _NOTE + struct.pack(">I", zlib.crc32(_NOTE))
_PNG_HEADER_BYTES = 33


class SeveralClassesError(InputError):
    """Only the user can say which class is crack."""


@dataclass(frozen=True)
class Mask:
    """A mask as it was read.

    Attributes:
        labels: uint8 `(H, W)`, upright: 0 sound, 1 crack, 255 void.
        rule: How the file was understood, in words.
        cracks: The classes of the file that were taken for crack.
        blended: Whether their colours are estimates, as in a JPEG.
    """

    labels: NDArray[np.uint8]
    rule: str
    cracks: tuple[Shade, ...] = ()
    blended: bool = False


def read_mask(path: Path, *, crack_label: str | int | None = None) -> Mask:
    """Read a mask, however it marks cracks.

    The ground is black if that covers a quarter of the mask, and else the commonest class. The one other
    class is crack. Beside class numbers, 255 is void. A mask of one colour has no crack.

    Args:
        crack_label: Which of several classes is crack: a grey level or palette index (`2`), a colour
            (`red`, `#800000`, `128,0,0`), or several with commas between them.

    Raises:
        InputError: The file is unreadable, is a photo, or holds several classes and none was chosen.
    """
    picture = _read_array(path) if path.suffix.lower() in (".mat", ".npy") else decode(path)
    label = None if crack_label is None or is_crack_name(str(crack_label)) else str(crack_label)
    try:
        mask = _read_own(picture) if _is_own(path, picture) else _interpret(picture, label)
    except InputError as error:
        raise type(error)(f"{path} {error}") from None
    if picture.pixels.dtype.kind in "if":
        mask.labels[~(picture.pixels[..., 0] >= 0)] = VOID
    return mask


def write_mask(path: Path, crack: NDArray[Any], *, void: NDArray[np.bool_] | None = None) -> None:
    """Write `(H, W)` truth values as a 0/255 PNG. Void pixels, if there are any, are black and clear."""
    levels = np.asarray(crack, bool).view(np.uint8) * np.uint8(255)
    with replacing(path) as partial:
        if void is not None and void.any():
            image = Image.fromarray(np.where(void, np.uint8(127), levels))
            image.putpalette([0] * 765 + [255] * 3)
            image.save(partial, "PNG", transparency=127)
            data = partial.read_bytes()
        else:
            data = cv2.imencode(".png", levels)[1].tobytes()
        partial.write_bytes(data[:_PNG_HEADER_BYTES] + _NOTE_CHUNK + data[_PNG_HEADER_BYTES:])


def is_crack_name(name: str) -> bool:
    """Whether a class is simply called crack, as `Cracks` and `crack_2` are."""
    return re.sub(r"[\W\d_]", "", unicodedata.normalize("NFKC", name).casefold()) in ("crack", "cracks")


def _is_own(path: Path, picture: Bitmap) -> bool:
    """Whether `write_mask` wrote this file, and no editor that keeps notes has painted on it since."""
    with path.open("rb") as file:
        noted = file.read(_PNG_HEADER_BYTES + len(_NOTE_CHUNK)).endswith(_NOTE_CHUNK)
    if not noted or picture.palette is not None:
        return noted
    levels = picture.pixels
    return picture.alpha is None and levels.shape[2] == 1 and not ((levels > 0) & (levels < 255)).any()


def _read_own(picture: Bitmap) -> Mask:
    labels = (picture.pixels[..., 0] == 255).view(np.uint8)
    share = float(np.count_nonzero(labels) / labels.size)
    if picture.alpha is not None:
        labels[picture.alpha == 0] = VOID
    rule = "white is crack" if picture.alpha is None else "white is crack, clear is void"
    return Mask(labels, rule, (Shade(255, (255, 255, 255), share),) if share else ())


def _read_array(path: Path) -> Bitmap:
    """NumPy's files, and MATLAB's as CrackForest has them."""
    try:
        if path.suffix.lower() == ".npy":
            array = np.load(path, mmap_mode="r")
        else:
            from scipy.io import loadmat

            variables = loadmat(path, simplify_cells=True)
            (array,) = (value for name, value in variables.items() if not name.startswith("__"))
            array = array["Segmentation"] if isinstance(array, dict) else array
        height, width = array.shape if array.ndim == 2 else array.squeeze().shape
        if array.dtype.kind not in "buif":
            raise TypeError(f"it holds {array.dtype}")
    except Exception as error:  # Both libraries report damage with many kinds of exception.
        raise InputError(f"{path} is not one two-dimensional array ({error}); save it as PNG") from error
    check_size(path, height, width)
    return Bitmap(np.array(array).reshape(height, width, 1), path.suffix[1:].upper())


def _interpret(picture: Bitmap, label: str | None) -> Mask:
    if picture.format == "MAT" and picture.pixels.min() == 1:
        label = label or "2"  # CrackForest numbers regions from 1; those past 2 are islands of pavement.
    shading = find_shades(picture)
    present = [shade for shade in shading.shades if shade.share]
    chosen = [] if label is None else _named(present, label, NOISE * shading.blended)
    numbered = label.strip().isdigit() and int(label) < CLASS_NUMBERS if label else _has_numbers(present)
    void = [
        shade
        for shade in present
        if shade not in chosen and (shade.colour == _VOC_VOID or (shade.number == VOID and numbered))
    ]
    if label is None:
        chosen = _only_paint([shade for shade in present if shade not in void])
    labels = shading.paint([1 if shade in chosen else VOID * (shade in void) for shade in shading.shades])
    if label is None and void and _are_specks(labels == 1):  # Perhaps noise around a white crack.
        raise _several(present)
    words = [f"{' and '.join(map(_in_words, chosen))} is crack" if chosen else "no crack"]
    words += [f"{shade} is void" for shade in void]
    words += ["soft edges are cut halfway"] * (shading.blended and bool(chosen))
    return Mask(labels, ", ".join(words), tuple(chosen), shading.blended)


def _has_numbers(shades: Sequence[Shade]) -> bool:
    others = [shade.number for shade in shades if shade.number != VOID]
    return any(others) and all(number is not None and number < CLASS_NUMBERS for number in others)


def _only_paint(shades: Sequence[Shade]) -> list[Shade]:
    total = sum(shade.share for shade in shades)
    ground = max(
        shades,
        key=lambda shade: shade.share + (not any(shade.colour) and shade.share >= total / 4),
        default=None,
    )
    paints = [shade for shade in shades if shade is not ground]
    if len(paints) > 1:
        raise _several(shades)
    return paints


def _several(shades: Sequence[Shade]) -> SeveralClassesError:
    listed = ", ".join(f"{shade} ({shade.share:.1%})" for shade in shades)
    return SeveralClassesError(f"holds several classes: {listed}; say which is crack with --crack-label")


def _are_specks(crack: NDArray[np.bool_]) -> bool:
    pieces = cv2.connectedComponents(crack.view(np.uint8))[0] - 1
    return pieces > 4 and bool(np.count_nonzero(crack) < 3 * pieces)


def _named(shades: Sequence[Shade], label: str, slack: int) -> list[Shade]:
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


def _in_words(shade: Shade) -> str:
    names = {(0, 0, 0): "black", (255, 255, 255): "white"}
    if shade.colour in names and (shade.number in (0, 255) or any(shade.colour)):
        return names[shade.colour]
    return f"colour {shade}" if shade.number is None else f"value {shade}"
