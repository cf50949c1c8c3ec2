"""A labelled folder as it comes: its format, its pairs of photo and label, its splits and its faults."""

import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from crackkeras.data.dataset import SPLITS, Dataset, Example, Split
from crackkeras.data.labels import coco, cvat, labelme, pictures, yolo
from crackkeras.data.labels.fitting import CHANCE, Fit, stretched
from crackkeras.data.labels.naming import (
    bare_stem,
    folder_words,
    original_name,
    source_photo,
    split_named,
    stem_of,
    unique_names,
)
from crackkeras.data.labels.pairing import Listing, Pair, Problem, grouped
from crackkeras.data.labels.split_record import listed_splits, read_splits, relative_name
from crackkeras.errors import InputError
from crackkeras.media.decoding import orientation_of, upright
from crackkeras.media.files import find_files
from crackkeras.media.mask_classes import is_crack_name
from crackkeras.media.masks import Mask
from crackkeras.media.outputs import RESULTS, is_output
from crackkeras.media.photos import photo_size
from crackkeras.scoring.counts import known

CONTACT_SHEET = "contact-sheet.png"

# Where two formats label equally many photos, the earlier wins: masks are exported from LabelMe's
# files and go stale, while polygons are traced from masks and lose detail.
FORMATS = (labelme.find, pictures.find, cvat.find, coco.find, yolo.find)


@dataclass(frozen=True)
class Inventory:
    """Everything found in a labelled folder.

    Attributes:
        pairs: By photo, for each example of `dataset`.
        problems: The files that make the set unusable. They are not in `dataset`.
        notes: The files that are passed over.
    """

    format: str
    dataset: Dataset
    pairs: dict[Path, Pair]
    problems: list[Problem]
    notes: list[Problem]


def read_folder(folder: Path, *, crack_label: str | None = None, unsplit: bool = False) -> Dataset:
    """Open a folder of photos with masks, or with LabelMe, COCO, YOLO or CVAT labels.

    Splits come from `splits.json`, else from the names of folders, lists and label files. An unsplit
    folder comes back wholly in `.train`, as any does with `unsplit`.
    Labels are drawn only when they are asked for.

    Raises:
        InputError: A photo has no label or one of another size, or it is unclear which class is crack.
    """
    return take_inventory(folder, crack_label=crack_label, unsplit=unsplit, strict=True).dataset


def take_inventory(
    folder: Path, *, crack_label: str | None = None, unsplit: bool = False, strict: bool = False
) -> Inventory:
    """Read a folder as `read_folder` does. The faults of single files are listed, or raised if `strict`."""
    crack_label = None if crack_label is None else str(crack_label)
    files = [f.relative_to(folder) for f in find_files(folder, skip=is_output) if f.name != CONTACT_SHEET]
    listing = Listing(folder, files, crack_label)
    candidates = [find(listing) for find in FORMATS]
    found = max(candidates, key=lambda labelling: labelling.evidence)
    if not found.evidence:
        lines = [line for c in candidates for line in c.problems] + [n for c in candidates for n in c.notes]
        raise InputError(_why_nothing(listing, list(map(str, lines))))
    listed = listed_splits(listing)
    # Pascal VOC keeps every photo in one folder, and lists those that have masks.
    is_voc = bool(listed) and any("ImageSets" in file.parts for file in files)
    unlabelled = grouped(found.unlabelled, lambda photo: not is_voc or stem_of(photo) in listed)
    label = "mask" if found.format == "masks" else f"{found.format} label"
    problems = found.problems + [
        Problem.of(photo, f"has no {label}; add one, empty if there is no crack, or take the photo out")
        for photo in unlabelled.get(True, [])
    ]
    notes = found.notes + [
        Problem.of(p, f"is in no list and has no {label}") for p in unlabelled.get(False, [])
    ]
    others = [c.format for c in candidates if c.evidence and c is not found]
    notes += [Problem(folder, f"{name} labels are there too") for name in others]
    pairs = {}
    for pair in sorted(found.pairs(), key=lambda pair: pair.photo):
        try:
            _turn_needed(pair, pair.size)
            pairs[pair.photo] = pair
        except InputError as error:
            problems.append(Problem(pair.photo, str(error)))
    if strict and problems:
        more = f" (`crackkeras data check` lists {len(problems) - 1} more)" if problems[1:] else ""
        raise InputError(f"{problems[0]}{more}")
    is_chosen = crack_label is not None and not is_crack_name(crack_label) and found.format == "masks"
    if strict and is_chosen and not any(pair.read(photo_size(pair.photo)).cracks for pair in pairs.values()):
        raise InputError(
            f"no mask in {folder} holds {crack_label}; leave out --crack-label to see their classes"
        )
    dataset = _as_dataset(folder, list(pairs.values()), listed, unsplit=unsplit)
    return Inventory(found.format, dataset, pairs, problems, notes)


def read_pair(pair: Pair) -> Mask:
    """A pair's mask, lined up with its upright photo.

    Tools differ on whether they follow a photo's EXIF orientation, so the photo's own cracks decide.

    Raises:
        InputError: The label lies on nothing, and would lie on a crack if it were turned or scaled.
    """
    size = photo_size(pair.photo)
    mask = pair.read(size)
    turn = _turn_needed(pair, (len(mask.labels), mask.labels.shape[1]))
    turn, other = (1, orientation_of(pair.photo)) if turn == 1 or pair.stretched else (turn, 1)
    fit = Fit(pair.photo, mask.labels == 1)
    if other != turn and fit.turned(other) > max(fit.turned(turn), 1) + CHANCE:
        turn = other
    if way := fit.better_way(turn):
        raise InputError(
            f"{pair.label} lies on no crack in {pair.photo}, but would {way}; label the photo as it is now"
        )
    labels, rule = np.ascontiguousarray(upright(mask.labels, turn)), mask.rule
    rule += ", turned by the photo's EXIF orientation" * (turn > 1)
    if labels.shape != size:
        labels, rule = stretched(labels, size), f"{rule}, stretched to the photo's upright size"
    return replace(mask, labels=labels, rule=rule, fit=known(fit.turned(turn)))


def read_label(pair: Pair) -> NDArray[np.uint8]:
    return read_pair(pair).labels


def _turn_needed(pair: Pair, size: tuple[int, int] | None) -> int:
    """The EXIF orientation to give a label of this size, as some tools draw on the pixels as stored."""
    height, width = photo_size(pair.photo)
    if size is None or size == (height, width):
        return 1
    if size == (width, height) and (orientation := orientation_of(pair.photo)) > 4:
        return orientation
    raise InputError(
        f"{pair.label} is for {size[1]}x{size[0]} pixels, but {pair.photo} has {width}x{height}; "
        "label the photo at its own size"
    )


def _why_nothing(listing: Listing, clues: Sequence[str]) -> str:
    wanted = "photos with masks of the same names, or with LabelMe, COCO, YOLO or CVAT labels"
    if clues and ";" in clues[0]:
        return clues[0]
    runs = [str(listing.root / file.parent) for file in listing.files if file.name == RESULTS]
    if runs:
        return (
            f"{listing.root} holds no labels, and a run's masks do not count; "
            f"to make labels of them, run: crackkeras data convert {shlex.quote(runs[0])} NEW"
        )
    if not clues:
        return (
            f"{listing.root} holds no {'labels' if listing.pictures else 'photos'}; give a folder of {wanted}"
        )
    return f"{clues[0]}; give a folder of {wanted}"


def _as_dataset(
    folder: Path, pairs: Sequence[Pair], listed: dict[str, str | None], *, unsplit: bool
) -> Dataset:
    paths = {pair.photo: Path(relative_name(folder, pair.photo)) for pair in pairs}
    splits = {
        pair.photo: pair.split
        or split_named(paths[pair.photo].parts[:-1])
        or listed.get(stem_of(pair.photo))
        or "train"
        for pair in pairs
    }
    groups = _groups(paths, splits)
    if unsplit:
        splits = dict.fromkeys(splits, "train")
    elif record := read_splits(folder):
        # A photo that came after the record follows the other crops of its source photo.
        known = {photo: record[path.as_posix()] for photo, path in paths.items() if path.as_posix() in record}
        kin = {groups[photo]: entry for photo, entry in known.items()}
        for photo in paths:
            splits[photo], groups[photo] = known.get(photo) or kin.get(
                groups[photo], (splits[photo], groups[photo])
            )
    parts = []
    for split in SPLITS:
        members = [pair for pair in pairs if splits[pair.photo] == split]
        names = unique_names([paths[pair.photo] for pair in members])
        parts.append(
            Split(
                Example(name, pair.photo, partial(read_label, pair), groups[pair.photo])
                for name, pair in zip(names, members, strict=True)
            )
        )
    return Dataset(folder.resolve().name, parts[0], parts[1], parts[2])


def _groups(paths: dict[Path, Path], splits: dict[Path, str]) -> dict[Path, str]:
    """Each photo's source photo, as far as names tell."""
    names = {photo: source_photo(path) for photo, path in paths.items()}
    if len(set(names.values())) < 3:  # As in bridge1_1, bridge1_2: the part in common is not a photo's name.
        names = {photo: original_name(path) for photo, path in paths.items()}
    names |= {
        photo: path.as_posix() for photo, path in paths.items() if not bare_stem(path)[0]
    }  # As in 7/image.jpg.
    # Namesakes are different photos where each folder is numbered afresh, and so has mostly namesakes.
    places = {photo: (splits[photo], *folder_words(path)) for photo, path in paths.items()}
    seen = Counter(name for name, _ in {(stem_of(photo), places[photo]) for photo in paths})
    afresh = {
        place: "/".join(dict.fromkeys(place)) + "/"
        for place, photos in grouped(paths, places.__getitem__).items()
        if len(photos) > 1 and sum(seen[stem_of(photo)] > 1 for photo in photos) > 0.8 * len(photos)
    }
    return {photo: afresh.get(places[photo], "") + name for photo, name in names.items()}
