"""Splits that a labelled folder has written down: in our `splits.json`, or in lists such as train.txt."""

import json
import shutil
from itertools import count
from pathlib import Path
from typing import Literal

import msgspec

from crackkeras.data.dataset import SPLITS, Dataset
from crackkeras.data.labels.naming import split_named, stem_of, written_path
from crackkeras.data.labels.pairing import Listing
from crackkeras.data.labels.shapes import reading
from crackkeras.errors import InputError
from crackkeras.media.files import replacing

RECORD = "splits.json"
FORMAT = 1


class _Place(msgspec.Struct):
    split: Literal["train", "val", "test"]
    group: str | int


class _Record(msgspec.Struct):
    photos: dict[str, _Place]


def write_splits(folder: Path, dataset: Dataset, seed: int) -> Path:
    """Record each photo's split and group, for `read_folder` to follow from now on.

    An earlier record is kept under a number, as models may have been trained by it.
    """
    photos = {
        relative_name(folder, example.photo): {"split": split, "group": example.group}
        for split in SPLITS
        for example in getattr(dataset, split)
    }
    record = {"format": FORMAT, "seed": seed, "photos": dict(sorted(photos.items()))}
    try:
        with replacing(folder / RECORD) as partial:
            partial.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
            if (folder / RECORD).exists() and (folder / RECORD).read_bytes() != partial.read_bytes():
                kept = (folder / f"splits.{number}.json" for number in count(1))
                shutil.copy2(folder / RECORD, next(path for path in kept if not path.exists()))
    except OSError as error:
        raise InputError(
            f"{folder / RECORD} cannot be written ({error.strerror}); split a copy of the folder"
        ) from error
    return folder / RECORD


def read_splits(folder: Path) -> dict[str, tuple[str, str]]:
    """The split and group of each recorded photo, by its path within the folder."""
    path = folder / RECORD
    if not path.is_file():
        return {}
    with reading(path, "a record of splits", fix="mend it, or remove it and run `crackkeras data split`"):
        record = json.loads(path.read_bytes())
        if record["format"] != FORMAT:
            raise InputError(f"{path} has format {record['format']!r}, not {FORMAT}; upgrade crackkeras")
        places = msgspec.convert(record, _Record).photos
    return {name: (place.split, str(place.group)) for name, place in places.items()}


def listed_splits(listing: Listing) -> dict[str, str | None]:
    """The split of each stem in lists such as train.txt. Those of trainval.txt alone have none."""
    lists = [f for f in listing.ending(".txt") if split_named([f.stem]) or f.stem in ("trainval", "default")]
    splits: dict[str, set[str | None]] = {}
    for file in [file for file in lists if "Segmentation" in file.parts] or lists:
        with reading(listing.root / file, "a list of photos"):
            lines = (listing.root / file).read_text("utf-8-sig").splitlines()
        for line in filter(str.strip, lines):
            # A line holds a stem, a photo's path, or that and its mask's.
            for written in {line, line.split()[0]}:
                splits.setdefault(stem_of(Path(f"{written_path(written).name}.png")), set()).add(
                    split_named([file.stem])
                )
    return {stem: next((split for split in SPLITS if split in found), None) for stem, found in splits.items()}


def relative_name(folder: Path, photo: Path) -> str:
    """A photo's path within its set's folder, or its name if it lies elsewhere."""
    inside = photo.is_relative_to(folder) and ".." not in photo.relative_to(folder).parts
    return photo.relative_to(folder).as_posix() if inside else photo.name
