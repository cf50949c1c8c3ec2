import warnings

import cv2
import numpy as np
import pytest
import rasterio.shutil
import tifffile
from rasterio.vrt import WarpedVRT

from crackkeras.errors import InputError
from crackkeras.media.decoding import decode
from crackkeras.media.georeference import Georeference
from crackkeras.media.photos import read_photo, valid_pixels
from crackkeras.media.rasters import is_georeferenced, open_raster

ALL = np.s_[:, :]
ROWS, COLUMNS = np.mgrid[:384, :512]
JPEG = {"compress": "jpeg", "photometric": "ycbcr", "tiled": True}


def read(path):
    """A raster's pixels, and which were seen."""
    with open_raster(path) as raster:
        return raster[ALL], raster.seen(ALL)


def mm_per_px(path):
    with open_raster(path) as raster:
        place = Georeference.of(raster)
    return place and np.linalg.norm(place.mm_per_px(), axis=0).mean()


def outline():
    """A mosaic's ground: ragged, with an inlet, a hole, and a collar that thins to nothing."""
    corners = [
        [9, 40],
        [200, 0],
        [230, 12],
        [245, 60],
        [262, 14],
        [500, 25],
        [511, 300],
        [400, 380],
        [30, 350],
    ]
    ground = cv2.fillPoly(np.zeros((384, 512), np.uint8), [np.array(corners)], 1)
    return cv2.circle(ground, (380, 120), 40, 0, -1)


def crack(width):
    return np.abs(ROWS - 250 - 25 * np.sin(COLUMNS / 37)) < width / 2


@pytest.mark.parametrize("nodata", [0, 255])
@pytest.mark.parametrize("quality", [50, 70, 95])
def test_the_fringe_of_lossy_no_data_is_not_ground(concrete, write_raster, tmp_path, nodata, quality):
    ground = outline()
    surface = np.where(ground[..., None], concrete(), np.uint8(nodata))
    path = write_raster(surface, nodata=nodata, jpeg_quality=quality, **JPEG)
    rasterio.shutil.copy(path, tmp_path / "unpacked.tif")
    for file in (path, tmp_path / "unpacked.tif"):
        seen = read(file)[1]
        assert not seen[ground == 0].any()
        assert seen[cv2.erode(ground, np.ones((21, 21))) > 0].all()


def test_a_rim_blended_by_resampling_is_not_ground(concrete, write_raster):
    cover = cv2.warpAffine(outline().astype(np.float32), np.array([[1, 0, -0.6], [0, 1, 0.6]]), (512, 384))
    seen = read(write_raster((concrete() * cover[..., None]).astype(np.uint8), nodata=0))[1]
    # In the last column the gap thins to less than a pixel.
    assert not (seen & (cover < 0.5))[:, :-1].any()
    assert seen[cv2.erode(cover, np.ones((21, 21))) == 1].all()


def test_a_dark_crack_runs_right_up_to_a_clean_gap(concrete, write_raster):
    surface = np.where(crack(8)[..., None], np.uint8(2), concrete()) * outline()[..., None]
    assert (read(write_raster(surface, nodata=0))[1] == outline()).all()


def test_the_fringe_of_lossy_alpha_is_not_ground(concrete, write_raster):
    ground = outline()[..., None]
    pixels = np.dstack([concrete() * ground, ground * 255])
    seen = read(write_raster(pixels, compress="jpeg", photometric="rgb", alpha="yes"))[1]
    assert (seen == ground[..., 0]).mean() > 0.9999


@pytest.mark.parametrize("width", [1, 6, 30])
@pytest.mark.parametrize("kind", ["uint8", "uint16", "float32"])
def test_a_crack_as_black_as_no_data_is_ground(concrete, write_raster, kind, width):
    ground = (outline() > 0) | (ROWS > 190)
    ground[100:112, 100:120] = False
    shown = concrete() * (ground & ~crack(width))[..., None]
    pixels, seen = read(write_raster(shown.astype(kind), nodata=0))
    assert (pixels == shown).all() and (seen == ground).all()


def test_real_cracks_that_reach_black_are_ground(real_data, write_raster):
    for path in sorted((real_data / "deepcrack/train_img").glob("*.jpg"))[::60]:
        photo = read_photo(path)
        clipped = cv2.subtract(photo, np.full_like(photo, np.percentile(photo, 2)))
        label = read_photo(real_data / "deepcrack/train_lab" / f"{path.stem}.png")[..., 0] > 127
        black = label & ~clipped.any(axis=2)
        assert black.any() and read(write_raster(clipped, nodata=0))[1][black].mean() > 0.95


def test_what_is_seen_does_not_depend_on_the_window(concrete, write_raster):
    surface = concrete() * (outline() * ~crack(5))[..., None]
    with open_raster(write_raster(surface, nodata=0, **JPEG)) as raster:
        whole = raster.seen(ALL)
        for top in range(0, 384, 100):
            for left in range(0, 512, 100):
                box = np.s_[top : top + 100, left : left + 100]
                assert (raster.seen(box) == whole[box]).all()


@pytest.mark.parametrize("stand_in", [np.finfo("float32").min, -9999, np.nan, np.finfo("float32").max])
def test_stand_ins_among_floats_are_no_data_and_raise_no_warning(concrete, write_raster, tmp_path, stand_in):
    ground = ~crack(3) & (COLUMNS > 20)
    samples = np.where(ground[..., None], concrete() / np.float32(255), np.float32(stand_in))
    tifffile.imwrite(plain := tmp_path / "plain.tif", samples, photometric="rgb")
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        for pixels, seen in (
            read(write_raster(samples, nodata=float(stand_in))),
            read(write_raster(samples)),
            (read_photo(plain), valid_pixels(decode(plain))),
        ):
            assert (seen == ground).all() and (pixels == concrete())[ground].all()


def both_ways(samples, write_raster, tmp_path):
    """The same samples read as a raster and as a plain photo."""
    tifffile.imwrite(tmp_path / "plain.tif", samples, photometric="rgb")
    return read(write_raster(samples))[0], read_photo(tmp_path / "plain.tif")


@pytest.mark.parametrize("spot", [np.s_[0, 0], np.s_[:, 0], np.s_[40:70, 40:70]])
@pytest.mark.parametrize(
    ("kind", "white", "glint"), [("uint16", 4095, 65535), ("float32", 1, 4.5), ("float64", 255, 1e9)]
)
def test_a_hot_pixel_or_a_glint_changes_nothing_else(
    concrete, write_raster, tmp_path, kind, white, glint, spot
):
    expected, samples = concrete(), (concrete() * (white / 255)).astype(kind)
    expected[spot], samples[spot] = 255, glint
    assert all((pixels == expected).all() for pixels in both_ways(samples, write_raster, tmp_path))


@pytest.mark.parametrize(("white", "sky"), [(0.08, 0), (0.2, 0), (3.5, 0), (20, 0), (1, 50)])
def test_floats_of_any_brightness_show_their_cracks(concrete, write_raster, tmp_path, white, sky):
    samples = np.where(crack(6)[..., None], 40, concrete()).astype(np.float32) * (white / 255)
    samples[:20] += sky
    for pixels in both_ways(samples, write_raster, tmp_path):
        assert 130 < np.median(pixels) < 170 and 30 < np.median(pixels[crack(6)]) < 50


def test_a_black_frame_s_noise_stays_dark(write_raster, tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.002, (64, 64, 3)).astype(np.float32)
    assert all(pixels.mean() < 5 for pixels in both_ways(noise, write_raster, tmp_path))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.jp2", {"driver": "JP2OpenJPEG", "quality": 100}),
        ("geojp2.jp2", {"driver": "JP2OpenJPEG", "quality": 100, "GMLJP2": "no"}),
        ("gmljp2.jp2", {"driver": "JP2OpenJPEG", "quality": 100, "GeoJP2": "no"}),
        ("a.png", {"driver": "PNG"}),
        ("a.jpg", {"driver": "JPEG", "quality": 100}),
    ],
)
def test_other_formats_keep_their_scale_and_fail_when_cut_short(concrete, write_raster, name, options):
    path = write_raster(concrete(), name, **options)
    assert is_georeferenced(path) and mm_per_px(path) == pytest.approx(1, rel=0.001)
    assert np.abs(read(path)[0] - concrete().astype(int)).mean() < 1
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="cut short"):
        read(path)


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize(("kind", "gain"), [("uint8", 1), ("uint16", 257)])
def test_a_jpeg_2000_with_unnamed_bands_and_no_place_is_a_photo(concrete, write_raster, kind, gain):
    options = {"driver": "JP2OpenJPEG", "quality": 100, "reversible": "yes", "crs": None, "transform": None}
    path = write_raster(concrete().astype(kind) * gain, "a.jp2", **options)
    assert not is_georeferenced(path) and (read_photo(path) == concrete()).all()


@pytest.mark.parametrize(
    ("crs", "grid", "expected"),
    [
        ("EPSG:32630", (0.1, 0, 0, 0, -0.1, 0), None),
        ("EPSG:32630", (0.2, 0, 350, 0, -0.2, -120), None),
        ("EPSG:4326", (1, 0, 0, 0, -1, 0), None),
        ("EPSG:32633", (1, 0, 0, 0, -1, 64), None),
        ("EPSG:32630", (0.1, 0, 500_000, 0, -0.1, 4_400_000), 100),
        ("EPSG:32633", (0.002, 0, 0, 0, -0.002, 0), 2),
    ],
)
@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_a_made_up_place_gives_no_scale(concrete, write_raster, crs, grid, expected):
    found = mm_per_px(write_raster(concrete(64, 64), crs=crs, grid=grid))
    assert found == (expected and pytest.approx(expected, rel=0.005))


def test_a_made_up_place_is_known_in_another_projection(concrete, write_raster, tmp_path):
    path = write_raster(concrete(64, 64), crs="EPSG:32630", grid=(0.1, 0, 0, 0, -0.1, 0))
    with rasterio.open(path) as source, WarpedVRT(source, crs="EPSG:3857") as warped:
        rasterio.shutil.copy(warped, tmp_path / "web.tif", driver="GTiff")
    assert mm_per_px(tmp_path / "web.tif") is None
