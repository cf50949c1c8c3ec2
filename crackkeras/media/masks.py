"""The one mask reader, which works out how a picture marks cracks, and the one mask writer."""

import os
import re
import struct
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from crackkeras.errors import InputError
from crackkeras.media.decoding import Bitmap, check_size, decode
from crackkeras.media.files import PHOTO_SUFFIXES, replacing
from crackkeras.media.mask_classes import BLACK, WHITE, are_specks, in_words, is_crack_name, is_stroke, named
from crackkeras.media.photos import to_rgb
from crackkeras.media.shades import CLASS_NUMBERS, NOISE, Colour, Shade, Shading, find_shades

VOID = 255
MASK_SUFFIXES = PHOTO_SUFFIXES | {".mat", ".npy"}
SAMPLE = 100  # Masks read to learn how a set marks cracks. `data check` reads them all.

_ASK = "say which is crack with --crack-label"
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
        ground: The colour that was taken for sound, unless a `crack_label` left no need to know.
        fit: How well it lies on dark lines in its photo, if that was looked at: see `labels.fitting`.
    """

    labels: NDArray[np.uint8]
    rule: str
    cracks: tuple[Shade, ...] = ()
    blended: bool = False
    ground: Colour | None = None
    fit: float | None = None


def read_mask(path: str | Path, *, crack_label: str | int | None = None) -> Mask:
    """Read one mask, however it marks cracks. For those of a set, use `MaskReader.for_set`.

    The ground is black if that covers a quarter of the mask, and else the commonest class. The one other
    class is crack. Beside class numbers, 255 is void.

    Args:
        crack_label: Which of several classes is crack: a grey level or palette index (`2`), a colour
            (`red`, `#800000`, `128,0,0`), several with commas between them, or all above a level (`>127`).

    Raises:
        InputError: The file is unreadable or a photo, or leaves open which of its classes is crack.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"the mask is a {type(path).__name__}; give its file's path")
    return MaskReader(None if crack_label is None else str(crack_label)).for_set([]).read(Path(path))


@dataclass(frozen=True)
class MaskReader:
    """How the masks of one set mark cracks. One mask alone can mislead: all white may be all crack, or none.

    Attributes:
        crack_label: As for `read_mask`. With it, the other attributes are not needed.
        ground, paint: The usual colours of sound and of crack. They decide where a mask's own shapes do not.
        strict: Whether they decide always, as one program wrote all the masks.
        others_void: Whether the classes that `crack_label` leaves are void, apart from 0.
    """

    crack_label: str | None = None
    ground: Colour | None = None
    paint: Colour | None = None
    strict: bool = False
    others_void: bool = False

    def for_set(self, files: Sequence[Path], *, mixed: bool = False) -> MaskReader:
        """A reader that has learnt, from a sample of the files, what this one's `crack_label` leaves open.

        Unless they may be `mixed`, they must all hold one class.
        """
        if self.crack_label is not None and not is_crack_name(self.crack_label):
            return self
        sample = files[:: 1 + len(files) // SAMPLE]
        return self.learn(((path, partial(MaskReader().read, path)) for path in sample), mixed=mixed)

    @classmethod
    def learn(cls, masks: Iterable[tuple[Path, Callable[[], Mask]]], *, mixed: bool = False) -> MaskReader:
        """Learn from masks, each given as its file and a function that reads it as if it stood alone."""
        votes: Counter[tuple[Colour | None, Colour]] = Counter()
        classes: dict[Colour, tuple[Shade, Path]] = {}
        has_void = False
        for path, read in masks:
            try:
                mask = read()
            except InputError as error:
                if isinstance(error, SeveralClassesError) and not mixed:
                    raise
                continue  # Whoever reads that file later names its fault.
            has_void |= bool((mask.labels == VOID).any())
            for shade in mask.cracks:
                votes[mask.ground, shade.colour] += 1
                if not (mixed or mask.blended or shade.colour == BLACK or min(shade.colour) >= 255 - NOISE):
                    classes[shade.colour] = shade, path
        if len(classes) > 1:
            listed = ", ".join(f"{shade} in {path}" for shade, path in classes.values())
            raise SeveralClassesError(f"the masks hold several classes: {listed}; {_ASK}")
        # Where 255 is void, a mask with no crack would pass for a 0/255 one.
        label = next((str(shade) for shade, _ in classes.values() if has_void), None)
        return cls(label, *max(votes, key=votes.__getitem__, default=()))

    def read(self, path: Path) -> Mask:
        """Raises `InputError`, as `read_mask` does."""
        picture = decode_mask(path, merge_layers=">" in (self.crack_label or ""))
        try:
            mask = _read_own(picture) if _is_own(path, picture) else self.interpret(picture)
        except InputError as error:
            raise type(error)(f"{path} {error}") from None
        if picture.pixels.dtype.kind in "if":
            mask.labels[~(picture.pixels[..., 0] >= 0)] = VOID
        return mask

    def interpret(self, picture: Bitmap) -> Mask:
        label = self.crack_label
        if label and (level := re.fullmatch(r"\s*>\s*(\d+)\s*", label)):
            crack = reduce(np.maximum, np.moveaxis(to_rgb(picture), 2, 0)) > int(level[1])
            paints = (Shade(None, WHITE, float(crack.mean())),) * bool(crack.any())
            return Mask(crack.view(np.uint8), f"over {level[1]} is crack", paints)
        if picture.format == "MAT" and picture.pixels.min() == 1:
            label = label or "2"  # CrackForest numbers regions from 1; those past 2 are islands of pavement.
        shading = find_shades(picture)
        present = [shade for shade in shading.shades if shade.share]
        chosen = [] if label is None else named(present, label, NOISE * shading.blended)
        numbered = label.strip().isdigit() and int(label) < CLASS_NUMBERS if label else _has_numbers(present)
        void = [
            shade
            for shade in present
            if shade not in chosen
            if shade.colour == _VOC_VOID
            or (shade.number == VOID and numbered)
            or (self.others_void and shade.number)
        ]
        others, ground = [shade for shade in present if shade not in void], None
        is_clear = len(present) == 1 and picture.alpha is not None and not picture.alpha.any()
        if label is None and others and not is_clear:
            chosen = self._paint(others, shading)
            ground = next((shade.colour for shade in others if shade not in chosen), self.ground)
        labels = shading.paint([1 if shade in chosen else VOID * (shade in void) for shade in shading.shades])
        if label is None and void and are_specks(labels == 1):  # Perhaps noise around a white crack.
            raise _several(present)
        words = [f"{' and '.join(map(in_words, chosen))} is crack" if chosen else "no crack"]
        words += [f"{shade} is void" for shade in void]
        words += ["soft edges are cut halfway"] * (shading.blended and bool(chosen))
        return Mask(labels, ", ".join(words), tuple(chosen), shading.blended, ground)

    def _paint(self, shades: Sequence[Shade], shading: Shading) -> list[Shade]:
        """The class that is crack, if there is one, of one or two."""
        if len(shades) > 2:
            raise _several(shades)
        total = sum(shade.share for shade in shades)
        ground, *paints = sorted(
            shades, key=lambda s: -s.share - (s.colour == BLACK and s.share >= total / 4)
        )

        def is_like(shade: Shade, colour: Colour | None) -> bool:
            slack = NOISE * shading.blended
            return colour is not None and bool(np.abs(np.subtract(shade.colour, colour)).max() <= slack)

        if is_like(ground, self.ground):
            return paints
        if not paints:
            if self.strict or (is_like(ground, self.paint) and ground.colour != BLACK):
                return [ground]
            if ground.colour == BLACK and self.paint != BLACK:
                return []
            raise InputError(f"is all {in_words(ground)}, which may be all crack or none; {_ASK}")
        is_usual_ground = is_like(paints[0], self.ground)
        if is_usual_ground and self.strict:
            return [ground]
        if not (is_usual_ground or paints[0].colour == BLACK):
            return paints
        if is_stroke(shading.paint([shade in paints for shade in shading.shades]).view(bool)):
            return paints
        if is_usual_ground:
            return [ground]
        raise InputError(f"is mostly {in_words(ground)}, and its black is not shaped like a crack; {_ASK}")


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


def decode_mask(path: Path, *, merge_layers: bool = False) -> Bitmap:
    """A picture's samples, or those of NumPy's files, or of MATLAB's as CrackForest has them."""
    if path.suffix.lower() not in (".mat", ".npy"):
        return decode(path)
    try:
        if path.suffix.lower() == ".npy":
            array = np.load(path, mmap_mode="r")
        else:
            from scipy.io import loadmat

            variables = loadmat(path, simplify_cells=True)
            (array,) = (value for name, value in variables.items() if not name.startswith("__"))
            array = array["Segmentation"] if isinstance(array, dict) else array
    except Exception as error:  # Both libraries report damage with many kinds of exception.
        raise InputError(f"{path} is not one two-dimensional array ({error}); save it as PNG") from error
    array = crack_channel(np.atleast_3d(array).max(axis=2) if merge_layers else array, str(path))
    check_size(path, *array.shape)
    return Bitmap(np.array(array)[..., None], path.suffix[1:].upper())


def crack_channel(values: Any, name: str) -> NDArray[Any]:
    """One image's `(H, W)` values, out of a batch of one, one channel, or the two of a softmax."""
    array = given = np.asarray(values)
    if array.ndim > 2:
        array = np.squeeze(array)
    if array.ndim == 3 and min(array.shape) == 2:
        array = array[..., 1] if array.shape[2] == 2 else array[1]
    if array.ndim != 2 or not array.size or array.dtype.kind not in "buif":
        raise InputError(f"{name} is {given.dtype} of shape {given.shape}; give numbers of shape (H, W)")
    return array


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
    return Mask(labels, rule, (Shade(255, WHITE, share),) if share else (), ground=BLACK)


def _has_numbers(shades: Sequence[Shade]) -> bool:
    others = [shade.number for shade in shades if shade.number != VOID]
    return any(others) and all(number is not None and number < CLASS_NUMBERS for number in others)


def _several(shades: Sequence[Shade]) -> SeveralClassesError:
    listed = ", ".join(f"{shade} ({shade.share:.1%})" for shade in shades)
    return SeveralClassesError(f"holds several classes: {listed}; {_ASK}")
