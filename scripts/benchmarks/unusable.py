"""How often real test photos are called too poor to judge: as they are, and once they are spoilt."""

import argparse
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

import crackkeras
from crackkeras.data.dataset import evenly
from crackkeras.media.photos import read_photo
from crackkeras.media.usable import why_unusable

SETS = (
    "bridges",
    "masonry",
    "drone",
    "deepcrack",
    "crack500",
    "cfd",
    "crackmap",
    "uav-crackx",
    "sdnet",
    "metu",
)
Photo = NDArray[np.uint8]


def blur(photo: Photo, sigma: float) -> Photo:
    return cv2.GaussianBlur(photo, (0, 0), sigma)


def noise(photo: NDArray[np.generic], levels: float) -> Photo:
    grain = np.random.default_rng(0).standard_normal(photo.shape, np.float32)
    return (photo + levels * grain).clip(0, 255).astype(np.uint8)


def jpeg(photo: Photo, quality: int) -> Photo:
    return cv2.imdecode(cv2.imencode(".jpg", photo, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_COLOR)


CHANGES = {
    "none": np.asarray,
    "noise of 8 levels": partial(noise, levels=8),
    "JPEG quality 30": partial(jpeg, quality=30),
    **{f"a Gaussian blur of {sigma} px": partial(blur, sigma=sigma) for sigma in (1.5, 3, 5, 8)},
    "a blur of 8 px, then noise of 2 levels": lambda photo: noise(blur(photo, 8), 2),
    "a motion blur of 41 px": lambda photo: cv2.blur(photo, (41, 1)),
    "a sixteenth of the brightness, with noise": lambda photo: noise(photo // 16, 2),
    "four times the brightness": lambda photo: cv2.convertScaleAbs(photo, alpha=4),
}


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--data-dir", type=Path, help="a folder with each set under its name")
    options.add_argument("--most", type=int, default=25, help="photos of each set")
    given = options.parse_args()
    splits = (crackkeras.load_dataset(name, data_dir=given.data_dir).test for name in SETS)
    photos = (read_photo(example.photo) for split in splits for example in evenly(split, given.most))
    flags = [[bool(why_unusable(jpeg(change(photo), 90))) for change in CHANGES.values()] for photo in photos]
    print(f"| change | flagged, of {len(flags)} |\n|---|---|")
    for title, count in zip(CHANGES, np.sum(flags, axis=0), strict=True):
        print(f"| {title} | {count} |")


if __name__ == "__main__":
    main()
