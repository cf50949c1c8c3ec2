"""The examples to score against: a split of a labelled set, or of a bare folder of masks."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crackkeras.data.dataset import SPLITS, Dataset, Example, Split
from crackkeras.data.labels import pictures
from crackkeras.data.labels.folders import read_folder
from crackkeras.data.labels.naming import folder_role, is_by_product, source_photo, split_named
from crackkeras.data.labels.pairing import Listing
from crackkeras.data.sets.catalogue import CATALOGUE
from crackkeras.data.sets.loading import RENDERED, open_set
from crackkeras.data.sets.splits import ensure_splits
from crackkeras.errors import InputError
from crackkeras.inference.card import Card
from crackkeras.media.decoding import decode
from crackkeras.media.files import PHOTO_SUFFIXES, find_files
from crackkeras.media.masks import MASK_SUFFIXES, MaskReader
from crackkeras.media.outputs import is_output, is_run
from crackkeras.media.shades import find_shades
from crackkeras.results.corrections import is_reviewed, reviewed_dataset, stands_for_its_masks
from crackkeras.results.folder import read_records


@dataclass(frozen=True)
class LabelOnly(Example):
    """An example with no photo at hand: `photo` only names it. `rule` is how its set's masks were read."""

    rule: str | None = None


def has_names(truth: object) -> bool:
    """Whether labels are given as files or examples, and not as arrays."""
    if isinstance(truth, str | os.PathLike | Dataset):
        return True
    return isinstance(truth, Sequence) and bool(truth) and all(isinstance(one, Example) for one in truth)


def open_truth(truth: Any, asked: MaskReader) -> Dataset:
    """Open a set or its name, some examples, a labelled folder, a reviewed run, or bare masks."""
    if not has_names(truth):
        raise InputError(f"the labels are a {type(truth).__name__}; give a folder, a set or its examples")
    if not isinstance(truth, str | os.PathLike):
        return truth if isinstance(truth, Dataset) else Dataset("examples", Split(truth), Split(), Split())
    path = Path(truth).expanduser()
    if not path.exists():
        if str(truth) not in (*CATALOGUE, RENDERED):
            raise InputError(f"{truth} does not exist; give labels, or a set's name: {', '.join(CATALOGUE)}")
        return open_set(str(truth))
    if stands_for_its_masks(path, asked.crack_label):
        return reviewed_dataset(path) if is_reviewed(path) else _bare_masks(path, asked)
    if path.is_dir():
        try:
            return read_folder(path, crack_label=asked.crack_label)
        except InputError:
            if _holds_photos(path):
                raise
    return _bare_masks(path, asked)


def choose_split(
    dataset: Dataset, split: str | None, cards: Sequence[Card] = ()
) -> tuple[list[Example], dict[str, Any]]:
    """One split's examples, named by their paths, and what to say of them. By default test, val or all.

    The models of `cards` are not scored, unasked, on the photos that they learnt from.
    """
    for card in cards:
        dataset = _as_trained(dataset, card, split)
    parts: dict[str, Sequence[Example]] = {name: part for name in SPLITS if (part := getattr(dataset, name))}
    parts["all"] = everything = dataset.train + dataset.val + dataset.test
    split = split or next(name for name in ("test", "val", "all") if name in parts)
    if split not in parts:
        raise InputError(f"{dataset.name} has no {split} split; choose from {', '.join(parts)}")
    about = {"name": dataset.name, "split": split, "rule": None}
    if not everything:
        raise InputError(f"{dataset.name} has no examples; give a set that holds some")
    if isinstance(everything[0], LabelOnly):
        return list(parts[split]), about | {"rule": everything[0].rule}
    root = os.path.commonpath({example.photo.absolute().parent for example in everything})
    return [replace(e, name=e.photo.absolute().relative_to(root).as_posix()) for e in parts[split]], about


def find_masks(path: Path, *, beside_photos: bool = True, runs_within: bool = False) -> dict[Path, Path]:
    """The masks or maps at a path, by the name to pair them by. A run of ours lists its own.

    A run in a subfolder is passed over, unless `runs_within`.
    """
    if path.is_file():
        return {Path(path.name): path}
    if not path.exists():
        raise InputError(f"{path} does not exist; give a folder of masks or probability maps")
    if is_run(path):
        done = read_records(path)
        return {Path(r.image if r.frame is None else r.mask): path / r.mask for r in done if r.mask}
    files = find_files(path, skip=lambda folder: is_output(folder) and not runs_within)
    names = [file.relative_to(path) for file in files if file.suffix.lower() in MASK_SUFFIXES]
    names = [name for name in names if not is_by_product(name)] or names
    if beside_photos and any(folder_role(name) == "mask" for name in names):
        names = [name for name in names if folder_role(name) != "photo"]
    if not names:
        raise InputError(f"{path} holds no masks; give a folder of PNG, TIFF or .npy files")
    return {name: path / name for name in names}


def _as_trained(dataset: Dataset, card: Card, split: str | None) -> Dataset:
    entries = [entry for entry in card.data if entry.get("name") == dataset.name]
    if entries and card.recipe.get("split") in ("paper", "folds") and split is None:
        raise InputError(
            f"the model was trained on a random deal of {dataset.name}, test photos included; "
            "read its held-out scores in card.json, or name a --split to score it all the same"
        )
    size = len(dataset.train + dataset.val + dataset.test)
    is_same = any(sum(entry.get("photos", {}).values()) == size for entry in entries)
    has_photos = bool(dataset.train) and not isinstance(dataset.train[0], LabelOnly)
    return ensure_splits(dataset) if is_same and has_photos else dataset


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


def _bare_masks(path: Path, asked: MaskReader) -> Dataset:
    files = find_masks(path)
    reader = asked.for_set(list(files.values()))
    rule = next((mask.rule for mask in map(reader.read, files.values()) if mask.cracks), None)
    if rule is None and asked.crack_label:
        raise InputError(
            f"no mask in {path} holds {asked.crack_label}; leave out --crack-label to see their classes"
        )
    groups = {name: source_photo(name) for name in files}
    if len(set(groups.values())) < 3:  # What all the names have in common is not a photo's name.
        groups = {name: name.as_posix() for name in files}
    train, val, test = (
        Split(
            LabelOnly(name.as_posix(), name, partial(_read, reader, file), groups[name], rule=rule)
            for name, file in files.items()
            if (split_named(name.parts[:-1]) or "train") == split
        )
        for split in SPLITS
    )
    return Dataset(path.resolve().name, train, val, test)


def _read(reader: MaskReader, file: Path) -> NDArray[np.uint8]:
    return reader.read(file).labels
