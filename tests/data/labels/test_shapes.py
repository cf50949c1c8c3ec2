import base64
import io
import json

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw
from pycocotools import mask as coco_mask

from crackkeras.data.labels.folders import read_folder
from crackkeras.errors import InputError

SIZE = (48, 64)
SLIVER = [[5.3, 8.6], [58.2, 30.1], [70.0, 39.7], [20.5, 21.4], [-3.0, 12.2]]
BEND = [[8, 8], [56, 8], [56, 44]]


def square(left, top, side):
    return [[left, top], [left + side, top], [left + side, top + side], [left, top + side]]


def labelme(*shapes, **more):
    entries = [{"label": label, "shape_type": kind, "points": points} for label, kind, points in shapes]
    return {"shapes": entries, "imagePath": "a.jpg", "imageHeight": 48, "imageWidth": 64} | more


def coco(*segmentations, names=("crack",), file_name="a.jpg"):
    return {
        "images": [{"id": 7, "file_name": file_name, "height": 48, "width": 64}],
        "categories": [{"id": number, "name": name} for number, name in enumerate(names)],
        "annotations": [
            {"image_id": 7, "category_id": number % len(names), "segmentation": segmentation}
            for number, segmentation in enumerate(segmentations)
        ],
    }


def cvat(shapes, subset=""):
    image = f'<image id="0" name="a.jpg" width="64" height="48" subset="{subset}">{shapes}</image>'
    return f"<annotations><version>1.1</version>{image}</annotations>"


def by_coco(points):
    return coco_mask.decode(coco_mask.frPyObjects([np.ravel(points).tolist()], *SIZE))[..., 0]


def png(pixels):
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "PNG")
    return base64.b64encode(buffer.getvalue()).decode()


@pytest.fixture
def read(write_files, textured):
    """The labels of a.jpg, given the other files beside it."""

    def read(files, **options):
        return read_folder(write_files({"a.jpg": textured(0)} | files), **options).train[0].read_label()

    return read


def test_labelme_polygons_follow_pillow_as_its_own_export_does(read):
    canvas = Image.new("L", SIZE[::-1])
    ImageDraw.Draw(canvas).polygon([tuple(point) for point in SLIVER], fill=1, outline=1)
    assert (read({"a.json": labelme(("crack", "polygon", SLIVER))}) == np.asarray(canvas)).all()


@pytest.mark.parametrize(
    "files",
    [
        {"a.json": labelme(("crack", "linestrip", BEND))},
        {"annotations.xml": cvat('<polyline label="crack" points="8,8;56,8;56,44"/>')},
    ],
)
def test_a_polyline_is_an_open_stroke(read, files):
    labels = read(files)
    assert labels[:, 30].sum() == labels[30].sum() == 10


def test_background_cuts_holes_ignore_is_void_and_other_classes_paint_nothing(read):
    shapes = [("Crack", 0, 30), ("_background_", 10, 5), ("__ignore__", 35, 5), ("spall", 20, 14)]
    labels = read(
        {"a.json": labelme(*((name, "polygon", square(at, at, side)) for name, at, side in shapes))}
    )
    assert labels.diagonal()[[5, 12, 25, 33, 37]].tolist() == [1, 0, 1, 0, 255]


def test_labelme_masks_circles_and_points(read):
    ring = np.pad(np.zeros((2, 3), np.uint8), 1, constant_values=1)
    document = labelme(
        ("crack", "mask", [[2, 1], [6, 4]]),
        ("crack", "circle", [[30, 30], [33, 34]]),
        ("crack", "point", [[50, 10]]),
    )
    document["shapes"][0]["mask"] = png(ring)
    labels = read({"a.json": document})
    assert (labels[1:5, 2:7] == ring).all()
    assert labels[30].sum() == labels[10].sum() == 11


def test_labelme_finds_moved_renamed_and_embedded_photos(write_files, textured, tmp_path, monkeypatch):
    monkeypatch.setenv("CRACKKERAS_DATA", str(tmp_path / "cache"))
    shape = ("crack", "polygon", square(0, 0, 9))
    files = {
        "photos/a.jpg": textured(0),
        "labels/first.json": labelme(shape, imagePath="C:\\work\\photos\\A.JPG"),
        "photos/renamed.jpg": textured(1),
        "labels/renamed.json": labelme(shape, imagePath="a.jpg"),
        "labels/inside.json": labelme(shape, imagePath="gone.png", imageData=png(textured(2))),
        "photos/sound.jpg": textured(3),
        "labels/sound.json": labelme(),
    }
    found = {example.name: example.read_label().sum() for example in read_folder(write_files(files)).train}
    assert found == {"a": 100, "renamed": 100, "inside": 100, "sound": 0}


def test_a_photo_that_labelme_never_saved_is_not_taken_for_sound(read, textured):
    with pytest.raises(InputError, match=r"b\.jpg has no LabelMe label"):
        read({"a.json": labelme(("crack", "polygon", SLIVER)), "b.jpg": textured(1)})


def test_classes_are_listed_unless_one_is_named_crack_or_is_alone(read):
    files = {"a.json": labelme(("Riss", "polygon", square(0, 0, 9)), ("Fuge", "polygon", square(20, 20, 4)))}
    with pytest.raises(InputError, match=r"'Fuge', 'Riss'.*--crack-label"):
        read(files)
    with pytest.raises(InputError, match="no class 'ris'"):
        read(files, crack_label="Ris")
    assert [read(files, crack_label=label).sum() for label in ("riss", "Riss, Fuge")] == [100, 125]
    assert read({"a.json": labelme(("Riss", "polygon", square(0, 0, 9)))}).sum() == 100


def test_a_mistyped_crack_is_not_dropped_in_silence(read):
    def with_name(name):
        return {
            "a.json": labelme(("crack", "polygon", square(0, 0, 9)), (name, "polygon", square(20, 20, 4)))
        }

    assert [read(with_name(name)).sum() for name in ("Cracks.", "crack_2", "track")] == [125, 125, 100]
    for name in ("crak", "rack", "", None, "hairline crack", "wide_crack", "Fissure"):
        with pytest.raises(InputError, match="--crack-label"):
            read(with_name(name))


def test_other_classes_are_announced_and_may_have_any_shape(read, capsys):
    others = [
        ("spall", kind, square(30, 30, 5)) for kind in ("quadrilateral", "cuboid", "points", "rotation")
    ]
    assert read({"a.json": labelme(("crack", "polygon", square(0, 0, 9)), *others)}).sum() == 100
    assert "'spall' are not counted" in capsys.readouterr().err


BOX, TURNED_BOX = [[4, 10], [60, 10], [60, 36], [4, 36]], [[8, 2], [56, 22], [48, 41], [0, 21]]


def saved_as(corners):
    points = ";".join(f"{x},{y}" for x, y in corners)
    return [
        {"a.json": labelme(("crack", "polygon", [*corners, corners[0]]))},
        {"a.json": labelme(("crack", "quadrilateral", corners))},
        {"coco.json": coco([np.ravel(corners).tolist()])},
        {"a.xml": cvat(f'<polygon label="crack" points="{points}"/>')},
        {"a.txt": "0 " + " ".join(map(str, np.divide(corners, SIZE[::-1]).ravel()))},
    ]


@pytest.mark.parametrize(
    "files",
    [
        *saved_as(BOX),
        *saved_as(TURNED_BOX),
        *(
            {"a.json": labelme(("crack", "polygon", SLIVER), ("crack", kind, square(0, 0, 5)))}
            for kind in ("rectangle", "oriented_rectangle", "rotation", "cuboid")
        ),
    ],
)
def test_a_box_is_never_filled_as_crack(read, files):
    with pytest.raises(InputError, match="with a box"):
        read(files)


@pytest.mark.parametrize("files", saved_as(BOX))
def test_four_corners_round_an_open_gap_are_its_outline(read, textured, files):
    gap = by_coco(BOX)
    labels = read(files | {"a.jpg": textured(0) // (1 + 4 * gap[..., None])})
    assert (labels >= gap).all() and labels.sum() < 1.1 * gap.sum()


@pytest.mark.parametrize(
    ("path", "pieces", "holes"),
    [
        # Three parts in a chain, as Ultralytics joins them, and a part with a hole.
        ("4,4 9,4 9,9 9,9 25,20 30,20 30,25 50,40 55,40 55,45 50,40 30,25 25,25 25,20 9,9 4,9", 3, 0),
        ("4,4 44,4 44,44 4,44 4,4 20,20 20,30 30,30 30,20 20,20", 1, 1),
        # A hairline that ends in nothing, and a short neck, are the crack's own.
        ("4,4 9,4 9,9 50,40 9,9 4,9", 1, 0),
        ("4,4 9,4 9,9 12,12 20,12 20,20 12,12 9,9 4,9", 1, 0),
    ],
)
def test_the_line_that_joins_the_parts_of_a_yolo_polygon_is_not_crack(read, path, pieces, holes):
    points = np.array([point.split(",") for point in path.split()], int)
    labels = read({"a.txt": "0 " + " ".join(map(str, ((points + 0.5) / SIZE[::-1]).ravel()))})
    assert labels[points[:, 1], points[:, 0]].all()
    assert [cv2.connectedComponents(m, connectivity=c)[0] for m, c in ((labels, 8), (1 - labels, 4))] == [
        1 + pieces,
        2 + holes,
    ]


def test_each_yolo_folder_follows_its_own_classes(write_files, textured):
    files = {}
    for site, names in (("north", "crack\nspall"), ("south", "spall\ncrack")):
        files |= {
            f"{site}/a.jpg": textured(0),
            f"{site}/a.txt": "0 0 0 1 0 1 1",
            f"{site}/classes.txt": names,
        }
    assert [e.read_label().any() for e in read_folder(write_files(files)).train] == [True, False]


def test_coco_polygons_and_both_kinds_of_runs_agree_with_pycocotools(read):
    expected = by_coco(SLIVER)
    packed = coco_mask.encode(np.asfortranarray(expected))["counts"].decode()
    changes = np.flatnonzero(np.diff(expected.ravel("F"), prepend=0))
    counts = np.diff([0, *changes, expected.size]).tolist()
    for segmentation in (
        [np.ravel(SLIVER).tolist()],
        *({"size": SIZE, "counts": c} for c in (packed, counts)),
    ):
        assert (read({"coco.json": coco(segmentation)}) == expected).all()


def test_roboflow_coco_has_a_heading_class_and_an_index_in_each_split(write_files, textured):
    files = {}
    for split, side in (("train", 4), ("valid", 6)):
        document = coco([np.ravel(square(0, 0, side)).tolist()], names=("fissure",))
        document["categories"][0]["supercategory"] = "my-project"
        document["categories"].append({"id": 1, "name": "my-project", "supercategory": "none"})
        files |= {f"{split}/a.jpg": textured(side), f"{split}/_annotations.coco.json": document}
    dataset = read_folder(write_files(files))
    assert [split[0].read_label().sum() for split in (dataset.train, dataset.val)] == [16, 36]


def test_an_index_names_its_split(write_files, textured):
    index = coco([np.ravel(SLIVER).tolist()], file_name="D:\\old\\a.jpg")
    files = {"images/a.jpg": textured(0)}
    assert len(read_folder(write_files(files | {"annotations/instances_val2017.json": index})).val) == 1
    assert len(read_folder(write_files(files | {"annotations.xml": cvat("", "Test")}, "cvat")).test) == 1


def test_cvat_polygons_brushes_and_layers(read):
    points = ";".join(f"{x},{y}" for x, y in SLIVER)
    assert (read({"a.xml": cvat(f'<polygon label="crack" points="{points}"/>')}) == by_coco(SLIVER)).all()
    hole = '<box label="background" xtl="5" ytl="2" xbr="6" ybr="3" z_order="1"/><tag label="wet"/>'
    brush = '<mask label="crack" rle="1, 4, 1" left="4" top="2" width="3" height="2" z_order="0"/>'
    assert np.argwhere(read({"a.xml": cvat(hole + brush)})).tolist() == [[2, 6], [3, 4], [3, 5]]
    ellipse = read({"a.xml": cvat('<ellipse label="crack" cx="30" cy="24" rx="20" ry="2" rotation="45"/>')})
    assert ellipse[34, 40] and not ellipse[14, 40]


@pytest.mark.parametrize(
    "names",
    [
        {"data.yaml": "names: [spall, crack]"},
        {"set.yml": "names:\n  0: spall\n  1: crack\n"},
        {"labels/classes.txt": "\ufeffspall\r\ncrack\r\n"},
    ],
)
def test_yolo_classes_and_sound_photos(write_files, textured, names):
    rows = "1 0 0 0.5 0 0.5 0.25 0 0.25\r\n\r\n0 0 0.5 1 0.5 1 1\r\n"
    files = {"images/a.jpg": textured(0), "labels/a.txt": rows, "images/b.jpg": textured(1)}
    cracked, sound = read_folder(write_files(files | names)).train
    assert cracked.read_label().sum() == cracked.read_label()[:13, :33].sum() == 13 * 33
    assert not sound.read_label().any()


def test_yolo_splits_come_from_its_settings(write_files, textured):
    files = {"data.yaml": "train: ../north/images\nval: south/images\nnames: [crack]"}
    for site in ("north", "south"):
        files |= {f"{site}/images/a.jpg": textured(0), f"{site}/labels/a.txt": "0 0 0 1 0 1 1"}
    assert [example.photo.parts[-3] for example in read_folder(write_files(files)).val] == ["south"]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.json", json.dumps(labelme(("crack", "polygon", SLIVER)))[:-20], "cannot be read"),
        ("a.json", labelme(("crack", "polygon", [[0, 0], [1e9, 0], [5, 5]])), "beyond"),
        ("a.json", labelme(("crack", "polygon", SLIVER), imageWidth=32), "32x48"),
        ("a.json", labelme(("crack", "rectangle", [[0, 0], [9, 9]])), "with a box"),
        ("coco.json", coco([]), "with a box"),
        ("coco.json", coco([[0.1, 0.1, 0.9, 0.8, 0.8, 0.9]]), "as fractions"),
        ("coco.json", coco({"size": SIZE, "counts": [5, 5]}), "add up to 10"),
        ("coco.json", coco({"size": SIZE, "counts": "55"}), "add up to 10"),
        ("coco.json", coco({"size": (9, 9), "counts": "55"}), "height and width"),
        ("a.txt", "0 0.5 0.5 0.2 0.2", "with a box"),
        ("a.txt", "0 5 5 20 5 20 20", "line 1: points must be fractions"),
        ("a.txt", "0 0,1 0,1 0,5 0,1 0,5 0,5", "cannot be read"),
        ("a.xml", "<annotation><object><bndbox/></object></annotation>", "with boxes"),
        ("a.xml", "<annotations><track/></annotations>", "CVAT for images"),
        ("a.xml", cvat("")[:-5], "cannot be read"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_labels_that_cannot_be_trusted_are_refused_by_name(read, name, content, words):
    with pytest.raises(InputError, match=words) as refusal:
        read({name: content})
    assert name in str(refusal.value)
