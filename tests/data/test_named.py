import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from crackkeras import InputError, load_dataset
from crackkeras.data.sets import origins

TRAIN_CROP, VAL_CROP = "20160222_081011_1281_721", "20160222_080850_1281_361"
TEST_CROP, TRAIN_CROP_OF_TEST_PHOTO = "20160328_154452_641_721", "20160328_154452_1_361"


def put(path, level=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", (8, 6), level).save(path)


def names(split):
    return [example.name.removeprefix("CRACK500_") for example in split]


def test_the_folders_of_the_448_copy_do_not_decide_the_split(tmp_path):
    for crop in (TRAIN_CROP, VAL_CROP, TEST_CROP, TRAIN_CROP_OF_TEST_PHOTO):
        put(tmp_path / "test" / "images" / f"CRACK500_{crop}.jpg")
        put(tmp_path / "test" / "masks" / f"CRACK500_{crop}.jpg", 250)
    dataset = load_dataset("crack500", data_dir=tmp_path)
    assert names(dataset.train) == [TRAIN_CROP, TRAIN_CROP_OF_TEST_PHOTO]
    assert (names(dataset.val), names(dataset.test)) == ([VAL_CROP], [TEST_CROP])
    assert dataset.test[0].photo.parent.name == "images"
    assert dataset.test[0].read_label().all()


def test_published_crack500_folders_decide_the_split_and_whole_photos_are_passed_over(tmp_path):
    for suffix in (".jpg", ".png"):
        put(tmp_path / "testcrop" / f"{VAL_CROP}{suffix}")
        put(tmp_path / "traindata" / f"20160222_081011{suffix}")
    (tmp_path / "testcrop" / f"._{VAL_CROP}.jpg").write_bytes(b"\0\5\x16\7")
    dataset = load_dataset("crack500", data_dir=tmp_path)
    assert (names(dataset.train), names(dataset.val), names(dataset.test)) == ([], [], [VAL_CROP])


def test_a_deepcrack_name_in_both_splits_keeps_each_label(tmp_path):
    for split, level in (("train", 0), ("test", 255)):
        put(tmp_path / f"{split}_img" / "11289-1.jpg")
        put(tmp_path / f"{split}_lab" / "11289-1.png", level)
    dataset = load_dataset("deepcrack", data_dir=tmp_path)
    assert not (dataset.train + dataset.val)[0].read_label().any()
    assert dataset.test[0].read_label().all()


def test_a_photo_without_its_label_and_a_wrong_folder_are_named(tmp_path):
    with pytest.raises(InputError, match="no photos of deepcrack"):
        load_dataset("deepcrack", data_dir=tmp_path)
    put(tmp_path / "train_img" / "lonely.jpg")
    with pytest.raises(InputError, match=r"lonely\.jpg has no label"):
        load_dataset("deepcrack", data_dir=tmp_path)
    with pytest.raises(InputError, match="crack500"):
        load_dataset("crack5000")


@pytest.mark.parametrize(
    ("name", "source"),
    [
        (f"CRACK500_{TEST_CROP}.jpg", "crack500"),
        ("DeepCrack_11231-4.jpg", "deepcrack"),
        ("CFD_080.jpg", "cfd"),
        ("forest_117.jpg", "cfd"),
        ("Sylvie_Chambon_073.jpg", "cfd"),
    ],
)
def test_test_photos_that_the_merged_set_borrowed_stay_test_photos(name, source):
    origin = origins.merged(Path(name))
    assert (origin.source, origin.split) == (source, "test")


@pytest.mark.parametrize(
    "crops",
    [
        ("Volker_DSC01608_969_117_1674_1684.jpg", "Volker_DSC01608_0_1_1200_1300.jpg"),
        ("GAPS384_test_0016_541_1.jpg", "GAPS384_test_0016_541_641.jpg"),
        ("noncrack_noncrack_concrete_wall_11_4.jpg.jpg", "noncrack_noncrack_concrete_wall_11_15.jpg.jpg"),
    ],
)
def test_crops_of_one_photo_share_their_origin(crops):
    assert len({origins.merged(Path(name)) for name in crops}) == 1


def test_a_drone_crop_that_repeats_a_training_crop_is_left_out():
    assert origins.drone(Path("slide708.png")).split == "train"
    assert origins.drone(Path("slide677.png")) is None
    assert origins.drone(Path("slide601.png")).split == "val"


def test_real_sets_have_their_published_sizes_and_plausible_labels(real_data):
    deepcrack, cfd = (load_dataset(name, data_dir=real_data) for name in ("deepcrack", "cfd"))
    assert (len(deepcrack.train + deepcrack.val), len(deepcrack.test)) == (300, 237)
    assert (len(cfd.train + cfd.val), len(cfd.test)) == (71, 46)
    samples = [load_dataset(n, data_dir=real_data / f"{n}-sample") for n in ("crack500", "merged", "brazil")]
    for dataset in (deepcrack, cfd, *samples):
        assert 0 < np.mean([example.read_label().mean() for example in dataset.train[:8]]) < 0.2


def test_a_part_of_a_set_is_split_as_the_whole_is(real_data, tmp_path):
    whole = load_dataset("deepcrack", data_dir=real_data)
    for example in (whole.train[0], whole.val[0]):
        for file in (example.photo, real_data / "deepcrack" / "train_lab" / f"{example.name}.png"):
            (tmp_path / file.parent.name).mkdir(exist_ok=True)
            shutil.copyfile(file, tmp_path / file.parent.name / file.name)
    part = load_dataset("deepcrack", data_dir=tmp_path)
    assert (names(part.train), names(part.val)) == (names(whole.train[:1]), names(whole.val[:1]))


def test_no_wall_of_the_bridges_is_in_two_splits_and_only_odd_masonry_photos_are_taken(real_data, tmp_path):
    bridges = load_dataset("bridges", data_dir=real_data)
    walls = [{example.group for example in split} for split in (bridges.train, bridges.val, bridges.test)]
    assert [len(split) for split in (bridges.train, bridges.val, bridges.test)] == [26, 6, 6]
    assert len(set.union(*walls)) == sum(map(len, walls)) == 24
    for name in ("images/a_11_2.png", "masks/a_11_2.png", "images/a_12_1.png", "masks/a_12_1.png"):
        put(tmp_path / name)
    masonry = load_dataset("masonry", data_dir=tmp_path)
    assert names(masonry.train + masonry.val + masonry.test) == ["a_11_2"]


def test_a_buildings_spall_is_void_and_the_decks_leave_out_crack500(tmp_path):
    put(tmp_path / "buildings/JPEGImages/2022_1.jpg")
    (classes := tmp_path / "buildings/SegmentationClassPNG").mkdir()
    label = Image.fromarray(np.tile(np.uint8([0, 1, 2, 0, 0, 0, 0, 0]), (6, 1)))
    label.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0])
    label.save(classes / "2022_1.png")
    for name in ("ckon1_00", f"{TEST_CROP}_00"):
        put(tmp_path / f"decks/train/{name}.jpeg")
        np.save(tmp_path / f"decks/train/{name}.npy", np.tile(np.uint8([0, 1, 0]), (6, 8, 1)))
    buildings, decks = (load_dataset(name, data_dir=tmp_path) for name in ("buildings", "decks"))
    (building,), (deck,) = (own.train + own.val + own.test for own in (buildings, decks))
    assert building.read_label()[0, :3].tolist() == [0, 1, 255]
    assert deck.name == "ckon1_00" and deck.read_label().all()
