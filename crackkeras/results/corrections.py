"""An output folder as a labelled set, so that its masks can be corrected, measured again and trained on."""

from functools import partial
from pathlib import Path

from crackkeras.data.dataset import Dataset, Example, Split
from crackkeras.data.labels.folders import read_label
from crackkeras.data.labels.naming import unique_names
from crackkeras.data.labels.pairing import Pair
from crackkeras.errors import InputError
from crackkeras.media.masks import Mask, read_mask
from crackkeras.results.folder import read_records


def as_dataset(out: Path, photos: Path | None = None, *, keep_folders: bool) -> tuple[Dataset, list[str]]:
    """Each photo with its predicted mask, and a line for each input that is left out.

    Args:
        photos: The folder that was given to `predict`, if the photos are no longer where they were.
        keep_folders: Whether names keep the photos' subfolders.
    """
    pairs, paths, left_out = [], [], {}
    for record in read_records(out):
        name = Path(record.image)
        photo = photos / name if photos else Path(record.source)
        if record.frame is not None:
            left_out[name] = f"{name} is a video; save its frames as photos and predict those"
        elif record.mask is None:
            left_out[name] = f"{name} has no mask: {record.error}"
        elif not photo.is_file():
            raise InputError(f"{photo} is missing; give the folder that holds {name} with --photos")
        else:
            mask = out / record.mask
            pairs.append(Pair(photo, mask, partial(_read, mask)))
            paths.append(Path(name.name) if name.anchor or ".." in name.parts else name)
    if not pairs:
        raise InputError(f"{out} holds no photo's mask; give the --out folder of a run on photos")
    names = unique_names(paths, keep_folders=keep_folders)
    examples = (
        Example(name, pair.photo, partial(read_label, pair), name)
        for name, pair in zip(names, pairs, strict=True)
    )
    return Dataset(out.name, Split(examples), Split(), Split()), list(left_out.values())


def _read(mask: Path, _: tuple[int, int]) -> Mask:
    return read_mask(mask)
