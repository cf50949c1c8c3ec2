"""Writing a labelled set as plain masks, LabelMe or COCO."""

import shutil
import tempfile
from pathlib import Path
from typing import Any, Literal

from PIL import Image

from crackkeras.bars import with_bar
from crackkeras.data.dataset import SPLITS, Dataset, Example
from crackkeras.data.labels import coco, labelme
from crackkeras.errors import InputError
from crackkeras.media.decoding import orientation_of
from crackkeras.media.masks import VOID, write_mask
from crackkeras.media.photos import read_photo

Format = Literal["masks", "labelme", "coco"]


def write_dataset(dataset: Dataset, out: Path, to: Format = "masks") -> None:
    """Write photos and labels into a new or empty folder, which is filled only if all of them can be.

    A split set gets a folder for each split. Every format reads back as the very same labels.
    """
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is already there and not empty; choose a new folder")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=out.parent) as staging:
            for split in SPLITS:
                if examples := getattr(dataset, split):
                    folder = Path(staging, split if dataset.val or dataset.test else "")
                    entries = [
                        _write(one, folder, to) for one in with_bar(examples, "Writing", len(examples))
                    ]
                    if to == "coco":
                        coco.write(folder / "annotations.json", entries)
            out.mkdir(exist_ok=True)
            for entry in Path(staging).iterdir():
                shutil.move(entry, out / entry.name)
    except OSError as error:
        raise InputError(f"{out} cannot be written ({error.strerror}); choose another folder") from error


def _write(example: Example, folder: Path, to: Format) -> tuple[str, tuple[int, ...], list[dict[str, Any]]]:
    """Write one example, and return its entry for a COCO index."""
    labels = example.read_label()
    photo = _copy_photo(
        example, folder if to == "labelme" else folder / "images", keep_turned=to == "labelme"
    )
    if to == "labelme":
        labelme.write(photo.with_suffix(".json"), photo.name, labels)
    elif to == "masks":
        write_mask(folder / "masks" / f"{example.name}.png", labels == 1, void=labels == VOID)
    return photo.name, labels.shape, list(coco.annotations_of(labels)) if to == "coco" else []


def _copy_photo(example: Example, folder: Path, *, keep_turned: bool) -> Path:
    """Copy a photo as it is if any tool will show it as we do, and else save it as an upright PNG.

    LabelMe follows the EXIF orientation; many training scripts do not.
    """
    pixels, suffix = read_photo(example.photo), example.photo.suffix
    is_jpeg = suffix.lower() in (".jpg", ".jpeg")
    is_plain = (is_jpeg or suffix.lower() == ".png") and orientation_of(example.photo) == 1
    as_it_is = is_plain or (is_jpeg and keep_turned)
    path = folder / f"{example.name}{suffix if as_it_is else '.png'}"
    path.parent.mkdir(parents=True, exist_ok=True)
    if as_it_is:
        shutil.copyfile(example.photo, path)
    else:
        Image.fromarray(pixels).save(path, compress_level=1)
    return path
