import json

import cv2
import numpy as np
import pytest

from crackkeras.data.audit.leaks import find_matches, look_of
from crackkeras.data.labels.folders import read_folder
from crackkeras.data.labels.split_record import write_splits
from crackkeras.data.sets.splits import ensure_splits
from crackkeras.errors import InputError


def turned(photo):
    turn = cv2.getRotationMatrix2D((150, 100), 25, 1)
    return cv2.warpAffine(photo, turn, (300, 200), borderValue=(30, 30, 30))


CHANGES = {
    "flipped": lambda photo: photo[::-1],
    "upended": np.rot90,
    "turned": turned,
    "stretched": lambda photo: cv2.resize(photo, (160, 320)),
    "cropped": lambda photo: photo[40:170, 100:280],
    "darkened": lambda photo: (255 * (photo / 255) ** 2 * 0.6).astype(np.uint8),
}


def test_altered_copies_match_and_other_surfaces_do_not(textured):
    photos = [textured(seed, 200, 300) for seed in range(len(CHANGES))]
    photos += [change(photo) for change, photo in zip(CHANGES.values(), photos, strict=True)]
    photos += [turned(textured(seed, 200, 300)) for seed in (20, 21)]
    looks = [look_of(np.ascontiguousarray(photo)) for photo in photos]
    matches = find_matches(looks, [str(number) for number in range(len(looks))])
    assert [(match.first, match.second) for match in matches] == [(n, n + 6) for n in range(6)]


def test_copies_with_no_texture_match_only_across_sides():
    looks = [look_of(np.full((1, 1, 3), level, np.uint8)) for level in (9, 9, 9, 200)]
    assert [(m.first, m.second) for m in find_matches(looks, ["a", "a", "b", "b"])] == [(0, 2)]


@pytest.fixture
def labelled(write_files):
    def write(photos, prefix=""):
        masks = {f"{prefix}masks/{name}.png": np.eye(*p.shape[:2], dtype=bool) for name, p in photos.items()}
        return write_files(masks | {f"{prefix}images/{name}.jpg": photo for name, photo in photos.items()})

    return write


def split_of(dataset):
    return {example.name: split for split in ("train", "val", "test") for example in getattr(dataset, split)}


def test_crops_and_lookalikes_stay_together_and_the_record_holds(labelled, textured):
    photos = {f"IMG_{n}-{crop}": textured(10 * n + crop) for n in range(7) for crop in (1, 2)}
    folder = labelled(photos | {"renamed": photos["IMG_3-1"][:, ::-1]})
    dataset = ensure_splits(read_folder(folder), seed=1)
    splits = split_of(dataset)
    assert len(splits) == 15 and min(len(dataset.val), len(dataset.test)) >= 2 and len(dataset.train) >= 10
    assert all(splits[f"IMG_{n}-1"] == splits[f"IMG_{n}-2"] for n in range(7))
    examples = dataset.train + dataset.val + dataset.test
    assert {e.name for e in examples if e.group == "img_3"} == {"IMG_3-1", "IMG_3-2", "renamed"}
    assert split_of(ensure_splits(read_folder(folder), seed=1)) == splits
    assert split_of(ensure_splits(read_folder(folder), seed=2)) != splits

    write_splits(folder, dataset, 1)
    later_crop = dataset.test[0].name[:-1] + "3"
    labelled({later_crop: textured(98), "new": textured(99)})
    moved = folder.rename(folder.with_name("moved"))
    assert split_of(read_folder(moved)) == splits | {later_crop: "test", "new": "train"}


def test_a_published_test_split_is_left_alone(labelled, textured):
    labelled({f"wall_{n}": textured(n) for n in range(4)}, "train/")
    dataset = ensure_splits(read_folder(labelled({"pier": textured(9)}, "test/")))
    assert (len(dataset.train), len(dataset.val), [e.name for e in dataset.test]) == (3, 1, ["pier"])


def test_one_photo_cannot_be_split(labelled, textured):
    with pytest.raises(InputError, match="1 separate photo"):
        ensure_splits(read_folder(labelled({"a": textured(0), "b": textured(0)})))


def test_format_1_opens_and_a_later_one_asks_for_an_upgrade(labelled, textured):
    folder = labelled({"a": textured(0)})
    record = {"format": 1, "seed": 0, "photos": {"images/a.jpg": {"split": "val", "group": "wall"}}}
    (folder / "splits.json").write_text(json.dumps(record))
    assert [example.group for example in read_folder(folder).val] == ["wall"]
    (folder / "splits.json").write_text(json.dumps(record | {"format": 2}))
    with pytest.raises(InputError, match="upgrade"):
        read_folder(folder)
