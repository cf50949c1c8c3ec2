"""A name or a folder to a labelled set."""

from dataclasses import replace
from pathlib import Path

from crackkeras.data.cache import cache_folder
from crackkeras.data.dataset import Dataset
from crackkeras.data.sets.catalogue import CATALOGUE
from crackkeras.data.sets.download import get, whole_folder
from crackkeras.data.sets.named import read_named
from crackkeras.errors import InputError

RENDERED = "rendered"
_RENDERED_SPLITS = {"train": range(160), "val": range(160, 180), "test": range(180, 200)}


def open_set(
    dataset: str | Path, *, data_dir: str | Path | None = None, crack_label: str | None = None
) -> Dataset:
    """A named set or a labelled folder, by the arguments of `crackkeras.load_dataset`."""
    if isinstance(dataset, str) and dataset in CATALOGUE:
        entry = CATALOGUE[dataset]
        if data_dir is None:
            return read_named(entry, get(entry))
        inner = Path(data_dir, dataset)
        return read_named(entry, inner if inner.is_dir() else Path(data_dir))
    if dataset == RENDERED:
        return _rendered(Path(data_dir or cache_folder(), RENDERED))
    if not Path(dataset).is_dir():
        raise InputError(f"{dataset} is neither a folder nor one of the named sets: {', '.join(CATALOGUE)}")
    from crackkeras.data.labels.folders import read_folder

    return read_folder(Path(dataset), crack_label=crack_label)


def _rendered(folder: Path) -> Dataset:
    from crackkeras.data.rendering.scenes import render_set

    if not folder.is_dir():
        with whole_folder(folder) as partial:
            for split, seeds in _RENDERED_SPLITS.items():
                render_set(partial / split, len(seeds), seed=seeds.start)
    return replace(open_set(folder), name=RENDERED, terms="Apache-2.0, as crackkeras")
