import pickle
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from crackkeras.data.labels.folders import read_folder, take_inventory
from crackkeras.data.labels.naming import source_photo
from crackkeras.errors import InputError
from crackkeras.media.decoding import upright

STEMS = ("wall_1", "wall_10", "Brücke 2.v1")


def band(row):
    crack = np.zeros((48, 64), bool)
    crack[row : row + 4, 5:50] = True
    return crack


@pytest.fixture
def lay_out(write_files, textured):
    def write(photo, mask, more=None, splits=("", "", "")):
        files = {}
        for number, (stem, split) in enumerate(zip(STEMS, splits, strict=True)):
            files[photo.format(stem, split=split)] = textured(number)
            files[mask.format(stem, split=split)] = band(10 * number)
            files |= {name.format(stem): content for name, content in (more or {}).items()}
        return write_files(files)

    return write


def rows(examples):
    """The row of each example's crack, by the stem in its photo's path."""
    found = {}
    for example in examples:
        labels = pickle.loads(pickle.dumps(example.read_label))()
        stem = max((stem for stem in STEMS if stem in str(example.photo)), key=len)
        found[stem] = labels.any(1).argmax()
        assert (labels == band(found[stem])).all()
    return found


@pytest.mark.parametrize(
    ("photo", "mask", "more"),
    [
        ("images/{}.jpg", "masks/{}.png", {"images/Thumbs.db": b"x", "masks/._{}.png": b"x"}),
        ("Images/{}.JPG", "Labels/{}_mask.png", {}),
        ("img/{}.png", "gt/{}-GT.bmp", {"notes.txt": "none", "info.json": {"a": 1}}),
        ("images/{}.jpg", "masks/{}.jpg", {}),
        ("images/{}.jpg", "masks/{}.jpg.png", {}),
        ("images/image_{}.jpg", "masks/mask_{}.png", {}),
        ("images/lab_{}.jpg", "labels/lab_{}.png", {}),
        ("lab/{}.jpg", "lab/{}.png", {}),
        ("{}.jpg", "{}.png", {}),
        ("{}.png", "{}_mask.png", {}),
        ("{}.png", "masks/{}.png", {}),
        ("{}.jpg", "{}_crack.png", {}),
        ("images/{}.jpg", "images/{}.png", {}),
        ("Bilder/{}.png", "Masken/{}.png", {}),
        ("{}/image.jpg", "{}/mask.png", {}),
        ("{}_json/img.png", "{}_json/label.png", {"{}_json/label_viz.png": band(40)}),
        ("{0}/{0}_RAW.jpg", "{0}/{0}_CRACK.png", {"{0}/{0}_LANE.png": band(40)}),
        ("images/{}.jpg", "masks/crack/{}.png", {"masks/spall/{}.png": band(40)}),
        ("JPEGImages/{}.jpg", "SegmentationClass/{}.png", {"SegmentationObject/{}.png": band(40)}),
        ("images/{}.jpg", "masks/{}.png", {"masks/lost_{}.png": band(40), "overlays/{}.png": band(40)}),
    ],
)
def test_photos_find_their_masks(lay_out, photo, mask, more):
    dataset = read_folder(lay_out(photo, mask, more))
    assert rows(dataset.train) == dict(zip(STEMS, (0, 10, 20), strict=True))
    assert len({example.name for example in dataset.train}) == len(dataset.train) == 3
    assert len({example.group for example in dataset.train}) == 3


@pytest.mark.parametrize(
    ("photo", "mask", "splits"),
    [
        ("{split}/images/{}.jpg", "{split}/masks/{}.png", ("train", "valid", "test")),
        ("images/{split}/{}.jpg", "annotations/{split}/{}.png", ("Training", "Validation", "Testing")),
        ("set/{split}_img/{}.jpg", "set/{split}_lab/{}.png", ("train", "val", "test")),
        ("{split}crop/{}.jpg", "{split}crop/{}.png", ("train", "val", "test")),
        ("{split}/{}.png", "{split}annot/{}.png", ("train", "val", "test")),
    ],
)
def test_splits_come_from_folder_names(lay_out, photo, mask, splits):
    dataset = read_folder(lay_out(photo, mask, splits=splits))
    found = [rows(split) for split in (dataset.train, dataset.val, dataset.test)]
    assert found == [{STEMS[0]: 0}, {STEMS[1]: 10}, {STEMS[2]: 20}]


def test_a_site_called_load_test_is_not_a_split(lay_out):
    assert len(read_folder(lay_out("load test/images/{}.jpg", "load test/masks/{}.png")).train) == 3


def test_voc_lists_give_splits_and_leave_out_other_photos(lay_out, textured):
    lists = {
        "train": f"{STEMS[0]}\r\n{STEMS[1]}\r\n",
        "val": f"\ufeff{STEMS[2]}",
        "trainval": "\n".join(STEMS),
    }
    more = {f"ImageSets/Segmentation/{name}.txt": text for name, text in lists.items()}
    dataset = read_folder(
        lay_out("JPEGImages/{}.jpg", "SegmentationClass/{}.png", more | {"JPEGImages/x.jpg": textured(9)})
    )
    assert (list(rows(dataset.train)), list(rows(dataset.val))) == (list(STEMS[:2]), [STEMS[2]])


def test_namesakes_in_two_sites_keep_their_own_masks(write_files, textured):
    files = {f"{site}/images/{n}.jpg": textured(n) for site in "ab" for n in (1, 2)}
    files |= {f"{site}/masks/{n}.png": band(row + n) for site, row in (("a", 0), ("b", 20)) for n in (1, 2)}
    folder = write_files(files)
    examples = read_folder(folder).train
    assert [example.read_label().any(1).argmax() for example in examples] == [1, 2, 21, 22]
    assert len({example.name for example in examples}) == len({example.group for example in examples}) == 4
    (folder / "a/masks/1.png").unlink()
    (folder / "b/images/1.jpg").unlink()
    with pytest.raises(InputError, match=r"1\.jpg has no mask"):
        read_folder(folder)


def test_bad_files_are_named(lay_out, write_files, textured):
    folder = lay_out("images/{}.jpg", "masks/{}.png")
    write_files({"masks/wall_1.png": band(0)[:40, :50]})
    with pytest.raises(InputError, match=r"wall_1\.png is for 50x40 pixels, but .*wall_1\.jpg has 64x48"):
        read_folder(folder)
    write_files({"images/new.jpg": textured(5), "masks/old.png": band(0), "images/wall_10.jpg": b""})
    inventory = take_inventory(folder)
    assert [problem.path.name for problem in inventory.problems] == ["new.jpg", "wall_1.jpg", "wall_10.jpg"]
    assert [note.path for note in inventory.notes] == [folder / "masks/old.png"]


def test_photos_alone_are_not_a_labelled_folder(write_files, textured):
    with pytest.raises(InputError, match="holds no labels"):
        read_folder(write_files({"pier.jpg": textured(0), "pier.png": textured(1)}))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_masks_line_up_with_turned_photos(write_files, textured, orientation):
    expected = upright(band(3), orientation)
    folder = write_files({"masks/a.png": expected, "masks/b.png": band(3) if orientation > 4 else expected})
    exif = Image.Exif()
    exif[0x0112] = orientation
    for name in ("a.jpg", "b.jpg"):
        Image.fromarray(textured(0)).save(folder / name, exif=exif)
    assert [(example.read_label() == expected).all() for example in read_folder(folder).train] == [True, True]


@pytest.fixture
def with_masks(write_files, textured):
    def write(*masks, **more):
        files = {f"images/{n}.jpg": textured(n) for n in range(len(masks))}
        return write_files(files | {f"masks/{n}.png": m.astype(np.uint8) for n, m in enumerate(masks)} | more)

    return write


def test_classes_that_differ_between_masks_must_be_chosen(with_masks):
    folder = with_masks(1 * band(0), 2 * band(10))
    with pytest.raises(InputError, match=r"several classes: 1 in .*, 2 in .*--crack-label"):
        read_folder(folder)
    assert [example.read_label().sum() for example in read_folder(folder, crack_label="2").train] == [0, 180]
    with pytest.raises(InputError, match=r"no mask in .* holds 3"):
        read_folder(folder, crack_label="3")


def test_jpeg_masks_in_one_colour_are_one_class(write_files, textured):
    lines = {"thick": band(8), "thin": band(8) & band(11)}
    files = {
        f"masks/{n}.jpg": np.array([(0, 0, 0), (255, 0, 0)], np.uint8)[line * 1] for n, line in lines.items()
    }
    dataset = read_folder(write_files(files | {f"images/{name}.jpg": textured(0) for name in lines}))
    assert [example.read_label()[11, 5:50].mean() > 0.9 for example in dataset.train] == [True, True]


def test_void_stays_void_in_a_mask_with_no_crack(with_masks):
    dataset = read_folder(with_masks(band(0) + 255 * band(10), 255 * band(10)))
    assert (dataset.train[1].read_label() == 255 * band(10)).all()


@pytest.mark.parametrize(
    ("name", "text", "colours"),
    [
        ("class_names.txt", "_background_\nspall\ncrack", (0, 1, 2)),
        ("classes.txt", "spall\nCrack\n", (0, 1, 2)),
        ("_classes.csv", "Pixel Value, Class\n0, background\n1, spall\n2, crack", (0, 1, 2)),
        ("_classes.csv", "Classes\nPixel Value;Class\n0;road\n;\n1.0;spall\n2.0;crack", (0, 1, 2)),
        (
            "labelmap.txt",
            "# label:color_rgb:parts:actions\nbackground:0,0,0::\ncrack:250,50,83::\nspall:240,60,70::",
            ((0, 0, 0), (240, 60, 70), (250, 50, 83)),
        ),
    ],
)
def test_a_list_of_classes_names_the_crack(with_masks, name, text, colours):
    folder = with_masks(np.array(colours)[band(0) + 2 * band(10)], **{name: text})
    assert (read_folder(folder).train[0].read_label() == band(10)).all()
    assert (read_folder(folder, crack_label="spall").train[0].read_label() == band(0)).all()


def test_a_list_that_may_or_may_not_start_with_the_ground_is_refused(with_masks):
    folder = with_masks(band(0) + 2 * band(10), **{"classes.txt": "unlabelled\ncrack\nspall"})
    with pytest.raises(InputError, match="first class is 0 or 1"):
        read_folder(folder)
    assert (read_folder(folder, crack_label=1).train[0].read_label() == band(0)).all()


def test_each_photo_follows_its_own_list_of_classes(write_files, textured):
    files = {}
    for folder, names in (("a", "crack"), ("b", "spall"), ("c", "spall\ncrack")):
        files[f"{folder}_json/img.png"] = textured(0)
        files[f"{folder}_json/label.png"] = np.uint8(band(0) + 2 * band(10) * (folder == "c"))
        files[f"{folder}_json/label_names.txt"] = f"_background_\n{names}"
    labels = [example.read_label() for example in read_folder(write_files(files)).train]
    assert np.array_equal(labels, [band(0), band(48), band(10)])


def test_cvat_writes_no_mask_for_a_sound_photo(lay_out, write_files, textured):
    more = {"labelmap.txt": "background:0,0,0::\ncrack:255,255,255::", "JPEGImages/sound.jpg": textured(9)}
    more["ImageSets/Segmentation/default.txt"] = "\n".join([*STEMS, "sound"])
    folder = lay_out("JPEGImages/{}.jpg", "SegmentationClass/{}.png", more)
    sums = {example.name: example.read_label().sum() for example in read_folder(folder).train}
    assert sums == dict.fromkeys(STEMS, 180) | {"sound": 0}
    with pytest.raises(InputError, match=r"sound\.jpg has no mask"):
        read_folder(write_files({"SegmentationObject/sound.png": band(0)}))


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("20160222_080850_1281_361.jpg", "20160222_080850"),
        ("IMG_6469-1.jpg", "img_6469"),
        ("Volker_DSC01632_109_353_1680_1636.jpg", "volker_dsc01632"),
        ("GAPS384_train_0514_541_1.jpg", "gaps384_train_0514"),
        ("concrete_wall_12_3.jpg.jpg", "concrete_wall_12"),
        ("pier_jpg.rf.1be181322657e559.jpg", "pier"),
        ("deck_512_1024.png", "deck"),
        ("deck_tile_7_flip.png", "deck"),
        ("deck_x0_y448.png", "deck"),
        ("pier - Copy (2).jpg", "pier"),
        ("IMG_0412.jpg", "img_0412"),
        ("wall_10.jpg", "wall_10"),
        ("cracktree200_6298.jpg", "cracktree200_6298"),
        ("IMG_20240512_101500.jpg", "img_20240512_101500"),
        ("2024-05-12_10-15-00.jpg", "20240512101500"),
    ],
)
def test_source_photos_from_names(name, source):
    assert source_photo(Path(name)) == source


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("deepcrack", [300, 0, 237]),
        ("cfd", [118, 0, 0]),
        ("brazil-sample", [20, 0, 0]),
        ("crack500-sample", [31, 0, 0]),
        ("crack500-448-sample", [60, 15, 30]),
    ],
)
def test_published_sets_need_no_configuration(real_data, name, sizes):
    dataset = read_folder(real_data / name)
    assert [len(split) for split in (dataset.train, dataset.val, dataset.test)] == sizes
    assert 0.001 < np.mean([example.read_label().mean() for example in dataset.train[:10]]) < 0.15
