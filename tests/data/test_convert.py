import json

import cv2
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from pycocotools.coco import COCO

from crackkeras.data.dataset import Dataset, Example, Split
from crackkeras.data.labels.convert import write_dataset
from crackkeras.data.labels.folders import read_folder
from crackkeras.errors import InputError
from crackkeras.media.photos import read_photo

LOOP = cv2.circle(np.zeros((48, 64), np.uint8), (30, 24), 15, 1, 3)


def speckled(seed, share):
    chances = [1 - share, share * 0.95, share * 0.05]
    return np.random.default_rng(seed).choice(np.array([0, 1, 255], np.uint8), (48, 64), p=chances)


def convert(folder, labels, to):
    Image.fromarray(np.full((48, 64, 3), (150, 140, 130), np.uint8)).save(folder / "a.jpg")
    examples = Split([Example("a", folder / "a.jpg", lambda: labels, "a")])
    write_dataset(Dataset("set", examples, Split(), Split()), folder / "out", to)
    return folder / "out"


@given(
    labels=st.builds(speckled, st.integers(0, 999), st.sampled_from([0, 0.05, 0.4, 0.7, 0.95])),
    to=st.sampled_from(["masks", "labelme", "coco"]),
)
@example(labels=np.ones((48, 64), np.uint8), to="coco")
def test_any_labels_survive_a_round_trip(tmp_path_factory, labels, to):
    (back,) = read_folder(convert(tmp_path_factory.mktemp("trip"), labels, to)).train
    assert (back.read_label() == labels).all()


def test_a_loop_keeps_its_hole_for_pycocotools(tmp_path):
    index = COCO(convert(tmp_path, LOOP, "coco") / "annotations/instances_default.json")
    (annotation,) = index.anns.values()
    assert (index.annToMask(annotation) == LOOP).all() and annotation["area"] == LOOP.sum()


def test_a_loop_keeps_its_hole_for_any_tool_that_fills_labelme_polygons(tmp_path):
    canvas = Image.new("L", (64, 48))
    for shape in json.loads((convert(tmp_path, LOOP, "labelme") / "a.json").read_text())["shapes"]:
        ImageDraw.Draw(canvas).polygon([tuple(point) for point in shape["points"]], fill=1, outline=1)
    assert (np.asarray(canvas) == LOOP).all()


@pytest.mark.parametrize("to", ["masks", "labelme", "coco"])
def test_splits_namesakes_and_turned_photos_survive(write_files, textured, tmp_path, to):
    files = {
        "train/images/a.jpg": textured(0),
        "train/images/a.tif": textured(1),
        "test/masks/b.png": LOOP.T > 0,
    }
    folder = write_files(
        files | {"train/masks/a.jpg.png": LOOP > 0, "train/masks/a.tif.png": np.eye(48, 64) > 0}
    )
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(textured(2)).save(folder / "test/b.jpg", exif=exif)
    before = read_folder(folder)
    write_dataset(before, tmp_path / "out", to)
    after = read_folder(tmp_path / "out")
    assert (len(after.train), len(after.test)) == (2, 1)
    for old, new in zip(before.train + before.test, after.train + after.test, strict=True):
        assert (old.read_label() == new.read_label()).all()
        assert (read_photo(old.photo) == read_photo(new.photo)).all()


def test_nothing_is_overwritten_or_left_half_written(write_files, textured, tmp_path):
    folder = write_files(
        {f"images/{n}.jpg": textured(n) for n in (1, 2)} | {f"masks/{n}.png": LOOP for n in (1, 2)}
    )
    dataset = read_folder(folder)
    with pytest.raises(InputError, match="not empty"):
        write_dataset(dataset, folder)
    (folder / "masks/2.png").write_bytes(b"")
    with pytest.raises(InputError, match=r"2\.png is empty"):
        write_dataset(dataset, tmp_path / "out")
    assert list(tmp_path.iterdir()) == [folder]


def test_a_large_rectangle_does_not_come_back_as_a_box(tmp_path):
    labels = np.pad(np.ones((30, 50), np.uint8), ((9, 9), (7, 7)))
    assert (read_folder(convert(tmp_path, labels, "labelme")).train[0].read_label() == labels).all()


@pytest.mark.parametrize("name", ["deep.png", "print.jpg", "renamed.jpg"])
def test_photos_that_labelme_cannot_open_become_plain_png(write_files, textured, tmp_path, name):
    Image.fromarray(textured(0)).save(tiff := tmp_path / "photo.tif")
    photos = {"deep.png": textured(0)[..., 0] * np.uint16(16), "renamed.jpg": tiff.read_bytes()}
    photos["print.jpg"] = Image.fromarray(textured(0)).convert("CMYK")
    folder = write_files({f"images/{name}": photos[name], f"masks/{name}.png": LOOP > 0})
    write_dataset(read_folder(folder), tmp_path / "out", "labelme")
    with Image.open((tmp_path / "out" / name).with_suffix(".png")) as image:
        assert image.mode == "RGB" and (np.asarray(image) == read_photo(folder / "images" / name)).all()


def test_coco_is_laid_out_as_cvat_wants_it(write_files, textured, tmp_path):
    files = {f"{split}/a.jpg": textured(0) for split in ("train", "val")}
    folder = write_files(files | {name.replace("jpg", "png"): LOOP > 0 for name in files})
    write_dataset(read_folder(folder), out := tmp_path / "out", "coco")
    assert {path.relative_to(out).as_posix() for path in out.rglob("*.*")} == {
        *("images/train/a.jpg", "annotations/instances_train.json"),
        *("images/val/a.jpg", "annotations/instances_val.json"),
    }
