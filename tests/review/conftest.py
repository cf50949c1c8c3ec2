import csv
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

from crackkeras.measuring.settings import Measuring
from crackkeras.survey.predict import predict


class Wall:
    """Crack 1 is 560 px across and crack 2 is 200; a joint is in doubt as 3; and a pale crack is missed."""

    rows = {"long": 60, "short": 150, "pale": 230}  # noqa: RUF012

    @classmethod
    def on(cls, name, *columns):
        return [(x, cls.rows[name] + 12 * np.sin(x / 22)) for x in columns]

    @classmethod
    def length(cls, name, start, stop):
        return np.hypot(*np.diff(cls.on(name, *range(start, stop + 1)), axis=0).T).sum()

    @classmethod
    def draw(cls, seed=0):
        grey = np.full((360, 600), 180, np.uint8)
        for name, start, stop, level, width in (
            ("long", 20, 580, 30, 8),
            ("short", 100, 300, 30, 4),
            ("pale", 200, 500, 125, 4),
        ):
            cv2.polylines(
                grey, [np.rint(cls.on(name, *range(start, stop + 1))).astype(int)], False, level, width
            )
        grey[310:315, 30:570] = 30
        grain = np.random.default_rng(seed).normal(0, 2, grey.shape)
        return np.dstack([(cv2.GaussianBlur(grey, (0, 0), 0.7) + grain).astype(np.uint8)] * 3)


@pytest.fixture(scope="session")
def wall():
    return Wall


@pytest.fixture(scope="session")
def run_on(make_bundle, tmp_path_factory):
    """Predicts with a network that sorts its marks, by default at 0.1 mm a pixel."""
    model = make_bundle(tmp_path_factory.mktemp("bundles") / "sorting", sorts_marks=True)

    def run(photos, out, **options):
        measuring = Measuring(**(options or {"mm_per_px": 0.1, "severity": "0.3,0.7"}))
        predict([photos], out, model=model, measuring=measuring)
        return out

    return run


@pytest.fixture(scope="session")
def surveyed(tmp_path_factory, run_on):
    home = tmp_path_factory.mktemp("surveyed")
    for seed, name in enumerate(["pier/2.png", "pier/10.png", "deck/a.jpg"]):
        (home / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        tags = Image.Exif()
        if name == "deck/a.jpg":
            tags[0x8825] = {1: "S", 2: (33, 51, 36), 3: "W", 4: (70, 30, 0)}
            tags[0x8769] = {0x9003: "2024:05:17 10:00:00"}
        Image.fromarray(Wall.draw(seed)).save(home / "photos" / name, exif=tags, quality=95)
    (home / "photos" / "deck" / "torn.jpg").write_text("not a picture")
    run_on(home / "photos", home / "run")
    return home


@pytest.fixture
def out(surveyed, tmp_path):
    """A run of one's own, with its photos beside it."""
    return shutil.copytree(surveyed, tmp_path / "home") / "run"


@pytest.fixture(scope="session")
def rows():
    def read(path, image=None):
        with path.open(encoding="utf-8-sig", newline="") as file:
            return [row for row in csv.DictReader(file) if image in (None, row["image"])]

    return read


@pytest.fixture
def mosaic(tmp_path, run_on):
    """A run on a GeoTIFF of 2 mm a pixel."""
    import rasterio

    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(0.002, 0, 5e5, 0, -0.002, 5e6)}
    with rasterio.open(tmp_path / "deck.tif", "w", "GTiff", 600, 360, 3, dtype="uint8", **place) as raster:
        raster.write(np.moveaxis(Wall.draw(), 2, 0))
    return run_on(tmp_path / "deck.tif", tmp_path / "mosaic", severity="ltpp")
