"""Writing a labelled set as plain masks, LabelMe or COCO."""

import shutil
import tempfile
from pathlib import Path
from typing import Any, Literal

import numpy as np
from PIL import Image

from crackkeras.bars import with_bar
from crackkeras.data.dataset import SPLITS, Dataset, Example
from crackkeras.data.labels import coco, labelme
from crackkeras.errors import InputError
from crackkeras.media.decoding import decode, orientation_of
from crackkeras.media.masks import VOID, write_mask
from crackkeras.media.photos import to_rgb

Format = Literal["masks", "labelme", "coco"]
_SUFFIXES = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG"}


def write_dataset(dataset: Dataset, out: Path, to: Format = "masks") -> None:
    """Write photos and labels into a new or empty folder, which is filled only if all of them can be.

    Splits are kept. Every format reads back as the very same labels.
    """
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is already there and not empty; choose a new folder")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=out.parent) as staging:
            for split in SPLITS:
                if examples := getattr(dataset, split):
                    part = split if dataset.val or dataset.test else ""
                    # CVAT takes COCO only as images/SPLIT and annotations/instances_SPLIT.json.
                    inner = {
                        "masks": Path(part, "images"),
                        "labelme": Path(part),
                        "coco": Path("images", part),
                    }
                    entries = [_write(one, staging / inner[to], to) for one in with_bar(examples, "Writing")]
                    if to == "coco":
                        coco.write(
                            Path(staging, "annotations", f"instances_{part or 'default'}.json"), entries
                        )
            out.mkdir(exist_ok=True)
            for entry in Path(staging).iterdir():
                shutil.move(entry, out / entry.name)
    except OSError as error:
        raise InputError(f"{out} cannot be written ({error.strerror}); choose another folder") from error


def _write(example: Example, folder: Path, to: Format) -> tuple[str, tuple[int, ...], list[dict[str, Any]]]:
    """Write one example, with its photo in `folder`, and return its entry for a COCO index."""
    labels = example.read_label()
    photo = _copy_photo(example, folder, keep_turned=to == "labelme")
    if to == "labelme":
        labelme.write(photo.with_suffix(".json"), photo.name, labels)
    elif to == "masks":
        write_mask(folder.with_name("masks") / f"{example.name}.png", labels == 1, void=labels == VOID)
    return photo.name, labels.shape, list(coco.annotations_of(labels)) if to == "coco" else []


def _copy_photo(example: Example, folder: Path, *, keep_turned: bool) -> Path:
    """Copy a photo as it is if any tool will show it as we do, and else save it as an upright PNG.

    LabelMe follows the EXIF orientation; many training scripts do not. It opens neither 16 bits nor CMYK.
    """
    picture, suffix = decode(example.photo), example.photo.suffix
    is_usual = picture.pixels.dtype == np.uint8 and _SUFFIXES.get(suffix.lower()) == picture.format
    is_upright = orientation_of(example.photo) == 1 or (picture.format == "JPEG" and keep_turned)
    as_it_is = is_usual and is_upright and _mode(example.photo) != "CMYK"
    path = folder / f"{example.name}{suffix if as_it_is else '.png'}"
    path.parent.mkdir(parents=True, exist_ok=True)
    if as_it_is:
        shutil.copyfile(example.photo, path)
    else:
        Image.fromarray(to_rgb(picture)).save(path, compress_level=1)
    return path


def _mode(photo: Path) -> str:
    with Image.open(photo) as image:
        return image.mode
