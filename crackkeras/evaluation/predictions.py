"""Any tool's masks or probability maps: finding them, pairing them with labels, and reading them.

One file can mislead: levels 0 and 1 may be a mask or a very faint map, and a mostly white one may be drawn
in black or be a bad prediction. A tool writes all its files one way, so the folder decides.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crackkeras.data.labels.naming import folder_role, is_by_product
from crackkeras.data.labels.pairing import grouped, pair_by_name
from crackkeras.data.labels.pictures import shared_label
from crackkeras.errors import InputError
from crackkeras.evaluation.arrays import crack_channel, white_of
from crackkeras.evaluation.cases import Case, Label
from crackkeras.inference.tiling import to_channels
from crackkeras.media.decoding import decode
from crackkeras.media.files import find_files
from crackkeras.media.masks import MASK_SUFFIXES, read_mask
from crackkeras.media.photos import to_rgb
from crackkeras.media.shades import CLASS_NUMBERS
from crackkeras.results.folder import is_run, read_records
from crackkeras.scoring.counts import CRACK, as_probability

_SAMPLE = 25  # Files with something in them that are read to learn a folder's style.
_MOST_CLASSES = 8


@dataclass(frozen=True)
class Style:
    """How a tool writes its predictions. With no attribute set, each file is read as a label would be.

    Attributes:
        graded: Levels are probabilities.
        inverted: The ground is white.
        paint: The one level beside the ground, in plain masks.
        crack_label: The crack's class, in masks of several.
    """

    graded: bool = False
    inverted: bool = False
    paint: float | None = None
    crack_label: str | None = None

    def __str__(self) -> str:
        if self.graded:
            return f"probability maps, {'black' if self.inverted else 'white'} is crack"
        if self.paint is not None:
            return f"masks, what is not {'white' if self.inverted else 'black'} is crack"
        return f"masks, {self.crack_label or 'what is not the ground'} is crack"

    def read(self, file: Path) -> NDArray[Any]:
        """Float32 probabilities, or a bool mask."""
        if (self.graded or self.paint is not None) and (seen := _levels(file)):
            levels, is_grey = seen
            white = white_of(levels)
            if self.graded and is_grey:
                return as_probability(
                    (white - levels if self.inverted else levels) / np.float32(white), str(file)
                )
            crack: NDArray[np.bool_] = levels != (white if self.inverted else 0)
            if self.paint is not None and np.array_equal(crack, levels == self.paint):
                return crack
        return np.asarray(read_mask(file, crack_label=self.crack_label).labels == CRACK)


def read_predictions(
    path: Path, labels: Sequence[Label], crack_label: str | None
) -> tuple[list[Case], dict[str, Any]]:
    """A case for every label, and what there is to say about the files. A missing one is an error."""
    files = find_masks(path)
    if path.is_file() and len(labels) == 1:
        paired = {labels[0].path: list(files)}
    else:
        paired = pair_by_name([label.path for label in labels], list(files))
    if missing := [label.path for label in labels if label.path not in paired]:
        others = f" and {len(missing) - 1} more" if missing[1:] else ""
        raise InputError(
            f"{path} has no prediction for {missing[0]}{others}; "
            "add one of that name for every label, all black where nothing was found"
        )
    for name, (first, *rest) in paired.items():
        if rest:
            raise InputError(f"{files[first]} and {files[rest[0]]} both predict {name}; keep one of them")
    used = [files[paired[label.path][0]] for label in labels]
    styles = {kind: _style(alike, crack_label) for kind, alike in grouped(used, lambda f: f.suffix).items()}
    cases = [Case(label, partial(styles[f.suffix].read, f)) for label, f in zip(labels, used, strict=True)]
    rule = "; ".join(sorted(set(map(str, styles.values()))))
    return cases, {"name": str(path), "rule": rule, "unscored": len(files) - len(used)}


def find_masks(path: Path, *, beside_photos: bool = True) -> dict[Path, Path]:
    """The masks or maps at a path, by the name to pair them by. A run of ours lists its own."""
    if path.is_file():
        return {Path(path.name): path}
    if not path.exists():
        raise InputError(f"{path} does not exist; give a folder of masks or probability maps")
    if is_run(path):
        return {
            Path(r.image if r.frame is None else r.mask): path / r.mask for r in read_records(path) if r.mask
        }
    names = [file.relative_to(path) for file in find_files(path) if file.suffix.lower() in MASK_SUFFIXES]
    names = [name for name in names if not is_by_product(name)] or names
    if beside_photos and any(folder_role(name) == "mask" for name in names):
        names = [name for name in names if folder_role(name) != "photo"]
    if not names:
        raise InputError(f"{path} holds no masks; give a folder of PNG, TIFF or .npy files")
    return {name: path / name for name in names}


def _style(files: Sequence[Path], crack_label: str | None) -> Style:
    values, all_grey, on_white, telling = set[float](), True, [], 0
    for file in random.Random(0).sample(files, len(files)):
        if telling == _SAMPLE:
            break
        if not (seen := _levels(file)):
            telling += 1
            continue
        levels, is_grey = seen
        present = np.unique(levels)
        values.update(present[:: 1 + len(present) // 256].tolist())
        all_grey &= is_grey
        if len(present) > 1:
            telling += 1
            on_white += [file] * _is_on_white(levels)
    inverted, paints = 2 * len(on_white) > telling, values - {0}
    numbered = crack_label is not None or all(paint < CLASS_NUMBERS or paint == 255 for paint in paints)
    fractional = any(paint % 1 or paint < 0 for paint in paints)
    if all_grey and (fractional or len(paints) > (_MOST_CLASSES if numbered else 1)):
        return Style(graded=True, inverted=inverted)
    # Our own masks say that white is crack, however much of them is white.
    if inverted and len(values) == 2 and np.mean(read_mask(on_white[0]).labels == CRACK) < 0.5:
        return Style(inverted=True, paint=min(values))
    if len(paints) == 1:
        return Style(paint=paints.pop())
    # The label may be meant for the truth alone, and would then blank every prediction.
    return Style(crack_label=(crack_label if len(paints - {255}) > 1 else None) or shared_label(files))


def _levels(file: Path) -> tuple[NDArray[Any], bool] | None:
    """A file's `(H, W)` brightness and whether it is grey. None where only the mask reader can tell."""
    if file.suffix.lower() == ".mat":
        return None
    if file.suffix.lower() == ".npy":
        try:
            array = np.load(file)
        except Exception as error:  # NumPy reports damage with many kinds of exception.
            raise InputError(
                f"{file} is not a NumPy array ({error}); save it again with numpy.save"
            ) from error
        return crack_channel(array, str(file)), True
    picture = decode(file)
    if picture.alpha is not None and picture.alpha.min() < max(picture.alpha.max(), 1):
        return None
    pixels = picture.pixels if picture.palette is None else to_rgb(picture)
    if picture.palette is not None and np.ptp(pixels) == 0 < np.ptp(picture.pixels):
        return picture.pixels[..., 0], False
    if pixels.shape[2] == 3 and (pixels[..., 1:] != pixels[..., :1]).any():
        return to_channels(np.ascontiguousarray(to_rgb(picture)), 1)[..., 0], False
    return pixels[..., 0], True


def _is_on_white(levels: NDArray[Any]) -> bool:
    """Whether most of a picture is near white, and under a quarter of it dark."""
    white = white_of(levels)
    return levels.dtype.kind == "u" and bool(
        np.mean(levels > 0.9 * white) > 0.5 and np.mean(levels < white / 2) < 0.25
    )
