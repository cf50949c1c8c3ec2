import io
import struct
import subprocess
import sys
import zlib

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageOps

from crackkeras.errors import InputError
from crackkeras.media.decoding import decode
from crackkeras.media.files import PHOTO_SUFFIXES
from crackkeras.media.photos import photo_size, read_photo, valid_pixels

pillow_heif.register_heif_opener()
ROWS, COLUMNS = np.mgrid[:40, :64]
RGB = np.dstack([ROWS * 5, COLUMNS * 3, 230 - ROWS - COLUMNS]).astype(np.uint8)
GREY = RGB[..., 2]
GREY_AS_RGB = np.dstack([GREY] * 3)


def error_of(path, expected):
    photo = read_photo(path)
    assert (photo.dtype, photo.shape, photo_size(path)) == (np.uint8, expected.shape, expected.shape[:2])
    return np.abs(photo.astype(int) - expected).mean()


def deep(levels, bits):
    return np.rint(levels * ((2**bits - 1) / 255)).astype(np.uint16)


@pytest.mark.parametrize("suffix", sorted(PHOTO_SUFFIXES))
def test_every_listed_format_is_read(tmp_path, suffix):
    Image.fromarray(RGB).save(path := tmp_path / f"Süd 裂缝{suffix.upper()}", quality=95)
    assert error_of(path, RGB) < 4


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["jpg", "png", "webp", "avif", "heic", "tif", "cmyk.tif"])
def test_orientation_is_applied_once(tmp_path, kind, orientation):
    stored = Image.fromarray(RGB)
    stored.getexif()[0x0112] = orientation
    expected = np.asarray(ImageOps.exif_transpose(stored))
    saved = stored.convert("CMYK") if "cmyk" in kind else stored
    saved.save(path := tmp_path / f"turned.{kind}", exif=stored.getexif().tobytes(), quality=95)
    assert error_of(path, expected) < 3


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_deep_samples_are_scaled_by_their_depth(tmp_path, bits):
    for levels, expected in ((RGB, RGB), (GREY, GREY_AS_RGB)):
        (tmp_path / "deep.png").write_bytes(imagecodecs.png_encode(deep(levels, bits)))
        tifffile.imwrite(tmp_path / "deep.tif", deep(levels, bits), byteorder=">")
        assert error_of(tmp_path / "deep.png", expected) == error_of(tmp_path / "deep.tif", expected) == 0


@pytest.mark.parametrize(
    ("stored", "options", "expected"),
    [
        (RGB.astype(np.float32) / 255, {"photometric": "rgb"}, RGB),
        (RGB.astype(np.float64), {"photometric": "rgb"}, RGB),
        (RGB.transpose(2, 0, 1), {"photometric": "rgb", "planarconfig": "separate"}, RGB),
        (np.dstack([RGB, GREY]), {"photometric": "rgb", "extrasamples": ["unspecified"]}, RGB),
        (np.dstack([RGB, GREY, GREY]), {"photometric": "minisblack", "planarconfig": "contig"}, RGB),
        (RGB, {"compression": "jpeg", "tile": (32, 32)}, RGB),
        (RGB, {"compression": "zstd", "bigtiff": True}, RGB),
        (255 - GREY, {"photometric": "miniswhite"}, GREY_AS_RGB),
        (65535 - deep(GREY, 16), {"photometric": "miniswhite"}, GREY_AS_RGB),
        (4095 - deep(GREY, 12), {"photometric": "miniswhite", "bitspersample": 12}, GREY_AS_RGB),
        (deep(GREY, 12).astype(np.int16), {}, GREY_AS_RGB),
        (GREY > 170, {"photometric": "minisblack"}, (GREY_AS_RGB > 170) * 255),
    ],
)
def test_tiffs_as_tools_write_them(tmp_path, stored, options, expected):
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    assert error_of(tmp_path / "a.tif", expected) < 2
    assert decode(tmp_path / "a.tif").alpha is None


@pytest.mark.parametrize(
    ("mode", "suffix"), [("CMYK", "jpg"), ("P", "png"), ("LA", "png"), ("1", "bmp"), ("P", "tif")]
)
def test_other_colour_modes(tmp_path, mode, suffix):
    image = Image.fromarray(RGB).convert(mode)
    image.save(path := tmp_path / f"a.{suffix}", quality=95)
    assert error_of(path, np.asarray(image.convert("RGB"))) < 2


def test_content_decides_the_format_and_a_preview_is_passed_over(tmp_path):
    image = Image.fromarray(RGB)
    image.save(tmp_path / "png.jpg", "PNG")
    image.save(tmp_path / "drone.jpg", "MPO", save_all=True, append_images=[image.reduce(2)], quality=95)
    image.save(tmp_path / "pyramid.tif", save_all=True, append_images=[image.reduce(2)])
    assert all(error_of(path, RGB) < 2 for path in tmp_path.iterdir())


def test_clear_pixels_are_not_valid(tmp_path):
    Image.fromarray(np.dstack([RGB, (ROWS > 9) * np.uint8(255)])).save(tmp_path / "a.png")
    assert (valid_pixels(decode(tmp_path / "a.png")) == (ROWS > 9)).all()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "BMP", "HEIF", "AVIF", "GIF", "JPEG2000"])
def test_a_file_cut_short_is_refused(tmp_path, kind):
    noise = np.random.default_rng(0).integers(0, 255, (128, 128, 3), np.uint8)
    Image.fromarray(noise).save(file := io.BytesIO(), kind)
    (tmp_path / "cut.jpg").write_bytes(file.getvalue()[: file.tell() * 3 // 4])
    with pytest.raises(InputError, match=r"cut\.jpg.*copy it again"):
        read_photo(tmp_path / "cut.jpg")


def test_a_jpeg_with_lost_data_is_refused_but_an_untidy_one_is_read(tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (256, 256, 3), np.uint8)
    Image.fromarray(noise).save(path := tmp_path / "a.jpg")
    clean, data, end = read_photo(path), path.read_bytes(), b"\xff\xd9"
    for untidy in (data + bytes(5000), data + b"trailer", data[:-2], data[:-2] + b"padding" * 9 + end):
        path.write_bytes(untidy)
        assert error_of(path, clean) == 0
    for lost in (data[:9000] + bytes(10**6), data[:9000] + end, data[:9000] + data[15000:]):
        path.write_bytes(lost)
        with pytest.raises(InputError, match="cut short"):
            read_photo(path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "is empty"), (b"<html>404</html>", "not a picture"), (None, "cannot be opened")],
)
def test_what_is_no_picture_is_refused_by_name(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "wall.jpg").write_bytes(content)
    with pytest.raises(InputError, match=rf"wall\.jpg .*{cause}"):
        read_photo(tmp_path / "wall.jpg")


def test_a_stack_and_a_raw_preview_are_not_taken_for_one_photo(tmp_path):
    tifffile.imwrite(tmp_path / "stack.tif", np.stack([RGB] * 5))
    tifffile.imwrite(tmp_path / "raw.dng", RGB, subfiletype=1)
    with pytest.raises(InputError, match="5 pages"):
        read_photo(tmp_path / "stack.tif")
    with pytest.raises(InputError, match="raw file"):
        read_photo(tmp_path / "raw.dng")


def test_heic_without_its_extra_says_what_to_install(tmp_path, monkeypatch):
    Image.fromarray(RGB).save(tmp_path / "a.heic")
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(InputError, match=r"crackkeras\[heic\]"):
        read_photo(tmp_path / "a.heic")


def claim_size(folder, width, height):
    """Small files whose headers claim a size."""
    for suffix in ("png", "jpg", "bmp", "tif"):
        Image.fromarray(RGB).save(folder / f"huge.{suffix}")
    png, jpeg, bmp = (bytearray((folder / f"huge.{s}").read_bytes()) for s in ("png", "jpg", "bmp"))
    struct.pack_into(">II", png, 16, width, height)
    struct.pack_into(">I", png, 29, zlib.crc32(png[12:29]))
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, height, width)
    struct.pack_into("<ii", bmp, 18, width, height)
    for suffix, data in (("png", png), ("jpg", jpeg), ("bmp", bmp)):
        (folder / f"huge.{suffix}").write_bytes(data)
    with tifffile.TiffFile(folder / "huge.tif", mode="r+") as tiff:
        tiff.pages.first.tags["ImageWidth"].overwrite(width)
        tiff.pages.first.tags["ImageLength"].overwrite(height)
    return sorted(folder.iterdir())


def test_200_megapixels_are_within_the_limit(tmp_path):
    assert {photo_size(path) for path in claim_size(tmp_path, 16320, 12288)} == {(12288, 16320)}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a memory cap")
@pytest.mark.parametrize("side", [25_000, 50_000])
def test_a_huge_header_is_refused_under_a_memory_cap(tmp_path, side):
    program = """
import pathlib, resource, sys
from crackkeras.media.photos import read_photo
resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29))
for name in sys.argv[1:]:
    try:
        read_photo(pathlib.Path(name))
    except ValueError as error:
        print(error)
"""
    command = [sys.executable, "-c", program, *claim_size(tmp_path, side, side)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.count("over the limit of 500 MP") == 4
    assert "Warning" not in done.stderr
