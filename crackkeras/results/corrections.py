"""An output folder as a labelled set, so that its masks can be corrected, measured again and trained on."""

from functools import partial
from pathlib import Path

from crackkeras.data.dataset import Dataset, Example, Split
from crackkeras.data.labels.folders import FORMATS, read_label
from crackkeras.data.labels.naming import unique_names
from crackkeras.data.labels.pairing import Listing, Pair
from crackkeras.errors import InputError
from crackkeras.measuring.overlay import draw_preview
from crackkeras.media.files import find_files
from crackkeras.media.masks import Mask, read_mask
from crackkeras.media.opening import open_input
from crackkeras.results.folder import is_output, is_run, read_records
from crackkeras.results.paths import located
from crackkeras.results.records import Record
from crackkeras.results.sources import Source, content_of, file_digest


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


def as_dataset(out: Path, photos: Path | None = None, *, keep_folders: bool) -> tuple[Dataset, list[str]]:
    """Each photo with its predicted mask, and a line for each input that is left out.

    Args:
        photos: The folder that was given to `predict`, if the photos are no longer where they were.
        keep_folders: Whether names keep the photos' subfolders.
    """
    pairs, paths, left_out = [], [], {}
    for record in read_records(out):
        name = Path(record.image)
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
            mask = out / record.mask
            pairs.append(Pair(photo, mask, partial(_read, mask)))
            paths.append(Path(name.name) if name.anchor or ".." in name.parts else name)
    if not pairs:
        cause = next(iter(left_out.values()), "give the --out folder of a run on photos")
        raise InputError(f"{out} holds no photo's mask; {cause}")
    names = unique_names(paths, keep_folders=keep_folders)
    examples = (
        Example(name, pair.photo, partial(read_label, pair), name)
        for name, pair in zip(names, pairs, strict=True)
    )
    return Dataset(out.name, Split(examples), Split(), Split()), list(left_out.values())


def stale_photo(out: Path, record: Record, photo: Path) -> str | None:
    """What to say if a photo is not the one that a record's mask belongs to."""
    if record.photo_digest:
        is_same = file_digest(photo) == record.photo_digest
    else:  # Version 0.1.0 kept only a stamp, and only of the photos that `predict` was given.
        is_same = bool(record.mask_rule) or content_of(Source(photo, "").stamp()) == content_of(record.stamp)
    if not is_same and record.preview and (out / record.preview).is_file():
        with open_input(photo) as opened:  # Tagging a photo changes its file, but not its picture.
            is_same = draw_preview(opened.pixels) == (out / record.preview).read_bytes()
    cause = f"{photo.name} is not the photo that the mask of {record.image} was made from"
    return None if is_same else f"{cause}; give the original with --photos, or predict the new one"


def _read(mask: Path, _: tuple[int, int]) -> Mask:
    return read_mask(mask)
