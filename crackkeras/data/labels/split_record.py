"""A labelled folder's `splits.json`: the split and the source photo of each of its photos."""

import json
from pathlib import Path
from typing import Literal

import msgspec

from crackkeras.data.dataset import SPLITS, Dataset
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


def write_record(folder: Path, dataset: Dataset, seed: int) -> Path:
    """Record each photo's split and group, for `read_folder` to follow from now on."""
    photos = {
        relative_name(folder, example.photo): {"split": split, "group": example.group}
        for split in SPLITS
        for example in getattr(dataset, split)
    }
    record = {"format": FORMAT, "seed": seed, "photos": dict(sorted(photos.items()))}
    try:
        with replacing(folder / RECORD) as partial:
            partial.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
    except OSError as error:
        raise InputError(
            f"{folder / RECORD} cannot be written ({error.strerror}); split a copy of the folder"
        ) from error
    return folder / RECORD


def read_record(folder: Path) -> dict[str, tuple[str, str]]:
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


def relative_name(folder: Path, photo: Path) -> str:
    """A photo's path within its set's folder, or its name if it lies elsewhere."""
    inside = photo.is_relative_to(folder) and ".." not in photo.relative_to(folder).parts
    return photo.relative_to(folder).as_posix() if inside else photo.name
