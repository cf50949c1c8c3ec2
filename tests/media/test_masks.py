import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from hypothesis.strategies import sampled_from
from PIL import Image
from scipy.io import savemat

from crackkeras.errors import InputError
from crackkeras.media.masks import VOID, MaskReader, read_mask, write_mask

BLACK, WHITE, RED = (0, 0, 0), (255, 255, 255), (255, 0, 0)


def stroke(thickness, points=((5, 10), (60, 40), (70, 70), (120, 60))):
    return cv2.polylines(np.zeros((96, 128), np.uint8), [np.array(points)], False, 1, thickness) > 0


CRACK, RING, OTHER = stroke(5), stroke(9) & ~stroke(5), stroke(7, ((90, 10), (120, 20)))


def paint(*colours, classes=CRACK, dtype=np.uint8):
    return np.array(colours, dtype)[classes.astype(int)]


def indexed(classes, colours, **info):
    image = Image.fromarray(classes.astype(np.uint8))
    image.putpalette([level for colour in colours for level in colour])
    image.info.update(info)
    return image


def edge_noise():
    noise = np.random.default_rng(0).integers(0, 8, CRACK.shape)
    return np.where(CRACK, 255 - noise, RING * noise).astype(np.uint8)


SAME = {
    "0_1.png": paint(0, 1),
    "0_255.png": paint(0, 255),
    "1_2.png": paint(1, 2),
    "0_38.png": paint(0, 38),
    "0_1_in_rgb.png": paint(BLACK, (1, 1, 1)),
    "0_1_in_red.png": paint(BLACK, (1, 0, 0)),
    "0_1_in_16_bits.png": paint(0, 1, dtype=np.uint16),
    "16_bits.png": paint(0, 65535, dtype=np.uint16),
    "floats.tif": paint(0, 1, dtype=np.float32),
    "probabilities.tif": paint(0.02, 0.97, dtype=np.float32),
    "one_bit.png": Image.fromarray(CRACK),
    "one_bit.tif": Image.fromarray(CRACK),
    "white.gif": paint(0, 255),
    "white.bmp": paint(0, 255),
    "black_on_white.png": paint(255, 0),
    "black_on_white.jpg": paint(255, 0),
    "red_on_black.png": paint(BLACK, RED),
    "red_on_black.jpg": paint(BLACK, RED),
    "maroon.jpg": paint(BLACK, (128, 0, 0)),
    "red_on_white.jpg": paint(WHITE, RED),
    "grey_76.jpg": paint(0, 76),
    "viridis.png": paint((68, 1, 84, 255), (253, 231, 36, 255)),
    "ringing.jpg": paint(0, 255),
    "edge_noise.png": edge_noise(),
    "navy_index.png": indexed(CRACK, [BLACK, (0, 0, 96)]),
    "white_first.png": indexed(~CRACK, [WHITE, BLACK]),
    "black_palette.png": indexed(CRACK, [BLACK, BLACK]),
    "grey_ramp_palette.png": indexed(CRACK, [(level,) * 3 for level in range(256)]),
    "clear_index.png": indexed(CRACK, [BLACK, BLACK], transparency=0),
    "black_brush.png": paint((0, 0, 0, 0), (0, 0, 0, 255)),
    "faint_brush.png": paint((255, 255, 255, 0), (255, 0, 0, 100)),
    "grey_and_alpha.png": paint((0, 0), (255, 255)),
    "all_clear.png": paint((0, 0, 0, 0), (255, 255, 255, 0)),
    "clear_margin.png": np.dstack([paint(BLACK, WHITE), np.pad(np.full((94, 126), 255, np.uint8), 1)]),
}


@pytest.mark.parametrize("name", SAME)
def test_a_mask_reads_the_same_however_it_was_saved(write_files, name):
    wrong = read_mask(write_files({name: SAME[name]}) / name).labels != CRACK
    assert wrong.sum() <= (0.05 * CRACK.sum() if name in ("red_on_black.jpg", "maroon.jpg") else 0)


@pytest.mark.parametrize("ink", [WHITE, (128, 0, 0)])
def test_soft_edges_are_cut_halfway(write_files, ink):
    soft = cv2.resize(paint(BLACK, ink, classes=stroke(2)), (100, 75))
    labels = read_mask(write_files({"m.png": soft}) / "m.png").labels
    assert (labels != (soft[..., 0] > ink[0] / 2)).sum() <= 2


@pytest.mark.parametrize(
    "pixels",
    [
        paint(0, 0),
        paint((255, 255, 255, 0), (255, 255, 255, 0)),
        paint((0, 0, 0, 0), (0, 0, 0, 0)),
        np.random.default_rng(0).integers(0, 4, (96, 128), np.uint8),
    ],
)
def test_a_blank_mask_has_no_crack(write_files, pixels):
    name = "m.jpg" if pixels.max() == 3 else "m.png"
    mask = read_mask(write_files({name: pixels}) / name)
    assert not mask.labels.any() and mask.rule == "no crack"


@pytest.mark.parametrize(
    "picture",
    [
        paint(0, 1, 255, classes=CRACK + 2 * RING),
        paint(0, 1, 65535, classes=CRACK + 2 * RING, dtype=np.uint16),
        paint(0, 1, -1, classes=CRACK + 2 * RING, dtype=np.int32),
        paint(0, 1, np.nan, classes=CRACK + 2 * RING, dtype=np.float32),
        paint(BLACK, (128, 0, 0), (224, 224, 192), classes=CRACK + 2 * RING),
        indexed(CRACK + 255 * RING, [BLACK, (128, 0, 0), *[BLACK] * 253, (224, 224, 192)]),
    ],
)
def test_void_is_neither_crack_nor_sound(write_files, picture):
    assert (read_mask(write_files({"m.tif": picture}) / "m.tif").labels == CRACK + VOID * RING).all()


@pytest.mark.parametrize(
    ("name", "colours", "label", "listed"),
    [
        ("m.png", (0, 2, 1), "2", "2 ("),
        ("m.png", (0, 128, 255), 128, "128 ("),
        ("m.png", (0, 255, 128), "white", "255 ("),
        ("m.jpg", (0, 128, 255), "128", "255 ("),
        ("m.png", (BLACK, RED, (0, 255, 0)), "#ff0000", "#00ff00"),
        ("m.png", (BLACK, (128, 0, 0), (0, 128, 0)), "red", "#800000"),
        ("m.png", (WHITE, (0, 0, 255), RED), "0,0,255", "#0000ff"),
        ("m.jpg", (BLACK, (0, 255, 0), (0, 0, 255)), "lime", "#00ff00"),
    ],
)
def test_several_classes_are_listed_until_one_is_chosen(write_files, name, colours, label, listed):
    path = write_files({name: paint(*colours, classes=CRACK + 2 * OTHER)}) / name
    with pytest.raises(InputError, match="--crack-label") as refusal:
        read_mask(path)
    assert listed in str(refusal.value) and name in str(refusal.value)
    labels = read_mask(path, crack_label=label).labels
    assert not labels[cv2.erode(OTHER * np.uint8(1), None) > 0].any()
    assert (labels != CRACK)[~stroke(11, ((90, 10), (120, 20)))].sum() <= (20 if name == "m.jpg" else 0)


def test_specks_of_1_do_not_turn_a_white_crack_into_void(write_files):
    pixels = paint(0, 255)
    pixels[90, ::9] = 1
    with pytest.raises(InputError, match="several classes"):
        read_mask(write_files({"m.png": pixels}) / "m.png")


def test_a_wide_white_crack_is_not_taken_for_paper(write_files):
    wide = np.broadcast_to(np.arange(128) < 80, (96, 128))
    assert (read_mask(write_files({"m.png": wide}) / "m.png").labels == wide).all()


def test_a_photo_is_refused(write_files, textured):
    with pytest.raises(InputError, match=r"m\.png looks like a photo"):
        read_mask(write_files({"m.png": textured(0)}) / "m.png")


def test_arrays_of_numpy_matlab_and_white_is_zero_tiff(tmp_path):
    np.save(tmp_path / "m.npy", CRACK[..., None])
    savemat(tmp_path / "m.mat", {"groundTruth": {"Segmentation": 1 + CRACK + 2 * OTHER, "Boundaries": RING}})
    tifffile.imwrite(tmp_path / "m.tif", CRACK, photometric="miniswhite")
    for path in tmp_path.iterdir():
        assert (read_mask(path).labels == CRACK).all(), path
    (tmp_path / "m.npy").write_bytes(b"half")
    with pytest.raises(InputError, match=r"m\.npy"):
        read_mask(tmp_path / "m.npy")


@given(arrays(np.uint8, array_shapes(min_dims=2, max_dims=2), elements=sampled_from([0, 1, 1, VOID])))
def test_any_written_mask_reads_back_and_looks_like_0_and_255_to_others(tmp_path_factory, labels):
    path = tmp_path_factory.getbasetemp() / "written.png"
    write_mask(path, labels == 1, void=labels == VOID)
    assert (read_mask(path).labels == labels).all()
    assert (cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) == 255 * (labels == 1)).all()


WIDE = np.broadcast_to((np.arange(128) > 5) & (np.arange(128) < 120), (96, 128))
EVERYTHING = np.ones((96, 128), bool)


@pytest.mark.parametrize("colours", [(0, 255), (0, 1), (BLACK, RED), (255, 0)])
@pytest.mark.parametrize("crack", [WIDE, np.roll(WIDE, 40, 1) & WIDE, EVERYTHING, ~EVERYTHING])
def test_a_mask_that_is_mostly_crack_is_read_as_its_set_is(write_files, colours, crack):
    folder = write_files(
        {f"{n}.png": paint(*colours, classes=c) for n, c in enumerate((crack, CRACK, OTHER))}
    )
    reader = MaskReader().for_set(sorted(folder.iterdir()))
    if colours == (255, 0) and crack.all():
        with pytest.raises(InputError, match="all black"):
            reader.read(folder / "0.png")
    else:
        assert (reader.read(folder / "0.png").labels == crack).all()


@pytest.mark.parametrize("crack", [WIDE, EVERYTHING])
@pytest.mark.parametrize("name", ["m.png", "m.jpg"])
def test_alone_a_mostly_white_mask_is_refused_until_crack_is_named(write_files, crack, name):
    path = write_files({name: paint(0, 255, classes=crack)}) / name
    with pytest.raises(InputError, match=r"(all|mostly) white.*--crack-label"):
        read_mask(path)
    for label in ("white", ">127"):
        assert (read_mask(path, crack_label=label).labels == crack).all()


def test_a_crack_traced_in_black_stays_one_among_white_ones(write_files):
    folder = write_files({"a.png": CRACK, "b.png": CRACK, "c.png": ~CRACK})
    assert (MaskReader().for_set(sorted(folder.iterdir())).read(folder / "c.png").labels == CRACK).all()
