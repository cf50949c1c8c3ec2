"""Reading a catalogued set from a folder that holds all or part of it."""

from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from crackkeras.data.dataset import SPLITS, Dataset, Example, Split
from crackkeras.data.sets.catalogue import Entry, MaskRule
from crackkeras.errors import InputError
from crackkeras.media.masks import MaskReader
from crackkeras.media.photos import photo_size

_READERS: dict[MaskRule, MaskReader] = {
    "over 127": MaskReader(">127"),
    "array over 0": MaskReader(">0"),
    "Segmentation == 2": MaskReader("2"),
    # Higher classes are spalls and bare steel, which are neither crack nor sound.
    "index 1": MaskReader("1", others_void=True),
}


def read_named(entry: Entry, folder: Path) -> Dataset:
    """Pair the set's photos and labels anywhere under `folder`, and split them by the set's own rule."""
    files = sorted(folder.absolute().rglob("*"))
    photos = {key: file for file in files if (key := entry.key(entry.photos, file.as_posix()))}
    labels = {key: file for file in files if (key := entry.key(entry.labels, file.as_posix()))}
    parts: dict[str, list[Example]] = {split: [] for split in SPLITS}
    for key, photo in photos.items():
        if (origin := entry.origin(photo)) is None:
            continue
        if entry.labels and key not in labels:
            raise InputError(f"{photo} has no label; add it, or take the photo out of the folder")
        read_label = partial(_read_label, entry.mask_rule, labels.get(key, photo), photo)
        group = f"{origin.source}/{origin.photo}"
        parts[origin.split].append(Example(photo.stem, photo, read_label, group, origin.source))
    if not any(parts.values()):
        raise InputError(
            f"{folder} holds no photos of {entry.name}; give the set's folder as published, "
            f"or run `crackkeras data get {entry.name}`"
        )
    train, val, test = (Split(parts[split]) for split in SPLITS)
    return Dataset(entry.name, train, val, test, entry.terms)


def _read_label(rule: MaskRule, file: Path, photo: Path) -> NDArray[np.uint8]:
    if rule == "no cracks":
        return np.zeros(photo_size(photo), np.uint8)
    if rule == "YOLO polygons":
        from crackkeras.data.labels.yolo import read_polygons

        return read_polygons(file, photo_size(photo))
    return _READERS[rule].read(file).labels
