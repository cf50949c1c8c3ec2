"""The labels to score against: a labelled set, or a bare folder of masks."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from crackkeras.data.dataset import SPLITS, Dataset, Example
from crackkeras.data.labels import pictures
from crackkeras.data.labels.folders import read_folder
from crackkeras.data.labels.naming import source_photo, split_named
from crackkeras.data.labels.pairing import Listing
from crackkeras.data.sets.catalogue import CATALOGUE
from crackkeras.data.sets.loading import load_dataset
from crackkeras.errors import InputError
from crackkeras.evaluation.cases import Label
from crackkeras.evaluation.predictions import find_masks
from crackkeras.media.decoding import decode
from crackkeras.media.files import PHOTO_SUFFIXES
from crackkeras.media.masks import read_mask
from crackkeras.media.shades import find_shades


@dataclass(frozen=True)
class Truth:
    """Labels, the split that they are, and how their files were read, if they are bare masks."""

    name: str
    split: str
    labels: list[Label]
    rule: str | None = None


def open_truth(truth: str, split: str | None, crack_label: str | None) -> Dataset | Truth:
    """Open a set's name, a labelled folder, a folder of masks, or one mask."""
    path = Path(truth).expanduser()
    if not path.exists():
        if truth not in CATALOGUE:
            raise InputError(f"{truth} does not exist; give labels, or a set's name: {', '.join(CATALOGUE)}")
        return load_dataset(truth)
    if path.is_dir():
        try:
            return read_folder(path, crack_label=crack_label)
        except InputError:
            if _holds_photos(path):
                raise
    return _bare_masks(path, split, crack_label)


def from_dataset(dataset: Dataset, split: str | None) -> Truth:
    """One split of a set: by default test, else val, else all there is."""
    parts = {name: getattr(dataset, name) for name in SPLITS}
    everything = [example for part in parts.values() for example in part]
    split = _choose_split(dataset.name, split, [name for name, part in parts.items() if part])
    return Truth(dataset.name, split, from_examples(parts.get(split, everything), among=everything))


def from_examples(examples: Sequence[Example], *, among: Sequence[Example]) -> list[Label]:
    """Labels whose paths start at the folder that the photos of `among` share."""
    root = os.path.commonpath({example.photo.absolute().parent for example in among})
    return [Label(e.photo.absolute().relative_to(root), e.group, e.read_label, e.photo) for e in examples]


def _choose_split(name: str, split: str | None, present: Sequence[str]) -> str:
    if split is None:
        return next((held_out for held_out in ("test", "val") if held_out in present), "all")
    if split not in (*present, "all"):
        raise InputError(f"{name} has no {split} split; choose from {', '.join([*present, 'all'])}")
    return split


def _holds_photos(folder: Path) -> bool:
    files = find_masks(folder, beside_photos=False)
    if pictures.find(Listing(folder, [file.relative_to(folder) for file in files.values()])).evidence:
        return True
    kinds = {
        (file.parent, file.suffix): file for file in files.values() if file.suffix.lower() in PHOTO_SUFFIXES
    }
    for picture in map(decode, kinds.values()):
        try:
            find_shades(picture)
        except InputError:
            return True
    return False


def _bare_masks(path: Path, split: str | None, crack_label: str | None) -> Truth:
    files = find_masks(path)
    splits = {name: split_named(name.parts[:-1]) for name in files}
    split = _choose_split(str(path), split, [name for name in SPLITS if name in splits.values()])
    files = {name: file for name, file in files.items() if split in ("all", splits[name])}
    marking = crack_label or pictures.shared_label(list(files.values()))
    masks = (read_mask(file, crack_label=marking) for file in files.values())
    rule = next((mask.rule for mask in masks if mask.cracks), None)
    if rule is None and crack_label:
        raise InputError(
            f"no mask in {path} holds {crack_label}; leave out --crack-label to see their classes"
        )
    groups = {name: source_photo(name) for name in files}
    if len(set(groups.values())) < 3:  # What all the names have in common is not a photo's name.
        groups = {name: name.as_posix() for name in files}
    labels = [Label(name, groups[name], partial(_read, file, marking)) for name, file in files.items()]
    return Truth(str(path), split, labels, rule)


def _read(file: Path, crack_label: str | None) -> NDArray[np.uint8]:
    return read_mask(file, crack_label=crack_label).labels
