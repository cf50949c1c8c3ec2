"""An output folder as a labelled set, so that its masks can be corrected, measured again and trained on."""

import shlex
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from crackkeras.bars import say
from crackkeras.data.dataset import Dataset, Example, Split
from crackkeras.data.labels.convert import Format, write_dataset
from crackkeras.data.labels.folders import FORMATS, read_label
from crackkeras.data.labels.naming import unique_names
from crackkeras.data.labels.pairing import Listing, Pair
from crackkeras.data.sets import loading
from crackkeras.data.sets.catalogue import CATALOGUE
from crackkeras.errors import InputError
from crackkeras.media.decoding import MAX_PIXELS
from crackkeras.media.files import find_files
from crackkeras.media.masks import Mask, read_mask
from crackkeras.media.outputs import is_output, is_run
from crackkeras.results.contents import Contents
from crackkeras.results.decisions import Decision
from crackkeras.results.folder import read_records
from crackkeras.results.originals import photo_path, stale_photo
from crackkeras.results.origins import Export, Exported, origin_of, pixels_digest
from crackkeras.results.paths import located
from crackkeras.results.records import Record, Run
from crackkeras.results.reviewed import Reviewed

_IN_MASK = ("accept", "reject", "cut", "exclude", "add")
_MOST_ALARMS = 256


def stands_for_its_masks(folder: Path, crack_label: str | None) -> bool:
    """Whether a folder is a run's. One that was written among labelled photos stands for those labels."""
    if not is_run(folder := folder.resolve()):
        return False
    if not any(located(folder, record.source).is_relative_to(folder) for record in read_records(folder)):
        return True
    listing = Listing(
        folder, [file.relative_to(folder) for file in find_files(folder, skip=is_output)], crack_label
    )
    return not any(find(listing).evidence for find in FORMATS)


def is_reviewed(out: Path) -> bool:
    """Whether a person has judged any of a run's masks."""
    return any(map(_is_judged, Contents(out)))


def export_run(out: Path, to: Path, kind: Format, photos: Path | None = None) -> tuple[Dataset, list[str]]:
    """Write each photo with its mask as reviewed. Returns them, and a line for each input that is left out.

    Args:
        photos: The folder that was given to `predict`, if the photos are no longer where they were.
    """
    chosen: list[tuple[Reviewed, Path]] = []
    left_out = {}
    for reviewed in Contents(out):
        record = reviewed.found
        name = record.image
        photo = photos / name if photos else located(out, record.photo_file or record.source)
        if record.frame is not None:
            left_out[name] = f"{name} is a video; save its frames as photos and predict those"
        elif record.mask is None:
            left_out[name] = f"{name} has no mask: {record.error}"
        elif not photo.is_file():
            raise InputError(f"{photo} is missing; give the folder that holds {name} with --photos")
        elif problem := stale_photo(out, record, photo):
            left_out[name] = problem
        else:
            chosen.append((reviewed, photo))
    if not chosen:
        cause = next(iter(left_out.values()), "give the --out folder of a run on photos")
        raise InputError(f"{out} holds no photo's mask; {cause}")
    names = _names((reviewed for reviewed, _ in chosen), keep_folders=kind == "labelme")
    examples = Split(
        Example(name, photo, _label_reader(reviewed, photo, only_judged=False), name)
        for name, (reviewed, photo) in zip(names, chosen, strict=True)
    )
    write_dataset(dataset := Dataset(out.name, examples, Split(), Split()), to, kind)
    exported = {
        one.name: _exported(reviewed, one) for one, (reviewed, _) in zip(examples, chosen, strict=True)
    }
    Export(photos=exported, left_out=left_out).write(to)
    return dataset, list(left_out.values())


def load_dataset(
    dataset: str | Path, *, data_dir: str | Path | None = None, crack_label: str | None = None
) -> Dataset:
    """Open a public set by name, downloading it on first use, or a labelled folder of your own.

    Args:
        dataset: A name from the catalogue, such as "crack500"; "rendered", for a small set that is
            drawn on the spot; or a folder. A `Path` is always a folder. A folder that `predict` wrote
            gives its reviewed photos.
        data_dir: For a name: a folder with all or part of the set as published, or a folder that holds
            such a one under the set's name. Nothing is downloaded.
        crack_label: For a folder with several classes: the one that is the crack.
    """
    is_named = isinstance(dataset, str) and dataset in (*CATALOGUE, loading.RENDERED)
    if not is_named and stands_for_its_masks(Path(dataset), crack_label):
        return reviewed_dataset(Path(dataset))
    return loading.open_set(dataset, data_dir=data_dir, crack_label=crack_label)


def reviewed_dataset(out: Path) -> Dataset:
    """The photos whose marks a person has judged. What was rejected or cut off is in their `alarms`."""
    chosen = []
    for reviewed in Contents(out):
        record = reviewed.found
        if record.copy_of or not _is_judged(reviewed):
            continue
        is_small = (record.width or 0) * (record.height or 0) <= MAX_PIXELS
        if record.frame is None and is_small and (photo := photo_path(out, record)):
            chosen.append((reviewed, photo))
        else:
            say(f"Left out {record.image}: a set holds photos, and no frames, bare masks or huge rasters.")
    if not any(reviewed.confirmed() for reviewed, _ in chosen):
        raise InputError(
            f"no crack in {out} has been confirmed, and a network's own masks are not labels; "
            f"accept the true ones in: crackkeras review {shlex.quote(str(out))}"
        )
    examples = []
    for name, (reviewed, photo) in zip(_names(one for one, _ in chosen), chosen, strict=True):
        points = reviewed.false_points().clip(0, np.array([reviewed.found.width, reviewed.found.height]) - 1)
        alarms = tuple((round(x), round(y)) for x, y in points[:: len(points) // _MOST_ALARMS + 1].tolist())
        examples.append(
            Example(name, photo, _label_reader(reviewed, photo, only_judged=True), name, alarms=alarms)
        )
    return Dataset(out.resolve().name, Split(examples), Split(), Split())


def _is_judged(reviewed: Reviewed) -> bool:
    return reviewed.is_checked or any(decision.kind in _IN_MASK for decision in reviewed.decisions)


def _names(photos: Iterable[Reviewed], *, keep_folders: bool = False) -> list[str]:
    paths = (Path(photo.found.image) for photo in photos)
    inside = [Path(path.name) if path.anchor or ".." in path.parts else path for path in paths]
    return unique_names(inside, keep_folders=keep_folders)


def _exported(reviewed: Reviewed, example: Example) -> Exported:
    origin = origin_of(reviewed.run, reviewed.found)
    origin = replace(origin, changes=dict(Counter(origin.changes) + reviewed.changes()))
    kept = [decision for decision in reviewed.decisions if decision.kind not in _IN_MASK]
    return Exported(reviewed.found.image, origin, pixels_digest(example.read_label() == 1), kept)


def _label_reader(reviewed: Reviewed, photo: Path, *, only_judged: bool) -> Callable[[], NDArray[np.uint8]]:
    if only_judged or any(decision.kind in _IN_MASK for decision in reviewed.decisions):
        return partial(_labels, reviewed.out, reviewed.run, reviewed.found, reviewed.decisions, only_judged)
    mask = reviewed.out / str(reviewed.found.mask)
    return partial(read_label, Pair(photo, mask, partial(_read, mask)))


def _labels(
    out: Path, run: Run, record: Record, decisions: list[Decision], only_judged: bool
) -> NDArray[np.uint8]:
    return Reviewed(out, run, record, decisions).labels(only_judged=only_judged)


def _read(mask: Path, _: tuple[int, int]) -> Mask:
    return read_mask(mask)
