import cv2
import numpy as np
import pytest

from crackkeras.media.photos import read_photo
from crackkeras.media.rasters import open_raster
from crackkeras.media.usable import why_unusable


def saved(levels, noise=0):
    """As a camera leaves it: noisy, clipped and compressed."""
    levels = levels + np.random.default_rng(0).normal(0, noise, levels.shape[:2])[..., None]
    file = cv2.imencode(".jpg", levels.clip(0, 255).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, 90])[1]
    return cv2.imdecode(file, cv2.IMREAD_COLOR)


def blurred(photo, sigma):
    return cv2.GaussianBlur(photo, (0, 0), sigma)


CHANGES = {
    "as taken": (lambda photo: photo, None),
    "noisy": (lambda photo: saved(photo, 10), None),
    "dim": (lambda photo: saved(photo * 0.45, 2), None),
    "soft": (lambda photo: saved(blurred(photo, 1.5)), None),
    "lens cap": (lambda photo: saved(photo * 0, 2), "black"),
    "dark": (lambda photo: saved(photo / 12, 5), "very dark"),
    "blown out": (lambda photo: saved(photo * 6.0), "blown out"),
    "out of focus": (lambda photo: saved(blurred(photo, 9)), "blurred"),
    "far out of focus": (lambda photo: saved(blurred(photo, 16)), "blurred"),
    "shaken": (lambda photo: saved(cv2.filter2D(photo, -1, np.eye(41) / 41)), "blurred"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_the_cause_is_named(concrete, change):
    apply, cause = CHANGES[change]
    assert why_unusable(apply(concrete())) == cause


@pytest.mark.parametrize("change", CHANGES)
def test_the_cause_is_named_on_real_photos(real_data, change):
    apply, cause = CHANGES[change]
    paths = sorted((real_data / "cfd/image").glob("*.jpg"))[:60:15]
    assert [why_unusable(apply(read_photo(path))) for path in paths] == [cause] * 4


def test_whole_inspection_photos_are_usable(real_data):
    paths = sorted((real_data / "bridges/images").iterdir())[::8]
    assert {why_unusable(read_photo(path)) for path in paths} == {None}


@pytest.mark.parametrize("noise", [0, 0.7, 2, 6])
@pytest.mark.parametrize("level", [50, 150, 235])
def test_a_plain_wall_is_usable_in_any_light_and_with_a_joint(level, noise):
    rows, columns = np.mgrid[-1:1:384j, -1:1:512j]
    joint = np.where(np.abs(rows) < 0.02, 0.3, 1)
    for light in (rows * 0 + 1, 0.8 + 0.2 * columns, 1 - 0.15 * (rows**2 + columns**2), joint):
        assert why_unusable(saved(np.dstack([level * light] * 3), noise)) is None


def test_sky_padding_and_a_blurred_background_do_not_condemn_the_rest(concrete):
    for rest, rows in ((255, 230), (0, 320), (blurred(concrete(), 12)[:256], 256)):
        photo = concrete()
        photo[:rows] = rest
        assert why_unusable(photo) is None


def test_a_clock_in_the_corner_does_not_save_a_frame(concrete):
    for frame, cause in ((concrete(720, 1280) * 0, "black"), (blurred(concrete(720, 1280), 9), "blurred")):
        cv2.putText(frame, "12:00:31", (20, 50), cv2.FONT_HERSHEY_SIMPLEX, 1, (255, 255, 255), 2)
        assert why_unusable(frame) == cause


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (127, 129), (128, 128)])
def test_any_size_is_judged(shape):
    photo = np.random.default_rng(0).integers(100, 200, (*shape, 3), np.uint8)
    assert [why_unusable(photo), why_unusable(photo // 16)] == [None, "very dark"]


def test_only_valid_pixels_count_in_an_array_and_in_a_raster(concrete, write_raster):
    valid = np.zeros((700, 4400), bool)
    valid[400:, 4000:] = True
    surface = concrete(*valid.shape)
    for pixels, shown, cause in (
        (surface, valid, None),
        (surface // 12, valid, "very dark"),
        (blurred(surface, 9), valid, "blurred"),
        (surface, valid & False, "no data"),
    ):
        assert why_unusable(pixels, shown) == cause
        with open_raster(write_raster(pixels * shown[..., None], nodata=0)) as raster:
            assert why_unusable(raster) == cause
