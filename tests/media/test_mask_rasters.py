import cv2
import numpy as np
import pytest
import rasterio

from crackkeras.errors import InputError
from crackkeras.media.mask_rasters import read_windows
from crackkeras.media.masks import VOID, MaskReader
from crackkeras.media.rasters import open_raster

# Three windows high, of which the last has no crack.
CRACK = cv2.line(np.zeros((1100, 200), np.uint8), (20, 9), (170, 900), 1, 6)
OUTSIDE = np.broadcast_to(np.arange(200) >= 180, CRACK.shape)


def read(folder, samples, nodata=None, label=None):
    place = {
        "crs": "EPSG:32633",
        "transform": rasterio.Affine(0.001, 0, 5e5, 0, -0.001, 5e6),
        "nodata": nodata,
    }
    with rasterio.open(
        path := folder / "m.tif", "w", "GTiff", 200, 1100, 1, dtype=samples.dtype, **place
    ) as file:
        file.write(samples, 1)
    with open_raster(path) as raster:
        return np.vstack([mask.labels for _, mask in read_windows(raster, path, MaskReader(label))])


@pytest.mark.parametrize(
    ("ground", "paint", "dtype", "nodata"),
    [
        (0, 255, "u1", None),
        (0, 1, "f4", None),
        (255, 0, "u1", None),
        (255, 0, "u1", 255),
        (0, 1, "u1", 0),
        (-9999, 1, "i2", -9999),
        (65535, 0, "u2", None),
    ],
)
def test_a_georeferenced_mask_reads_the_same_however_it_was_saved(tmp_path, ground, paint, dtype, nodata):
    assert (read(tmp_path, np.array([ground, paint], dtype)[CRACK], nodata) == CRACK).all()


@pytest.mark.parametrize("crack", [CRACK, 0 * CRACK])
def test_no_data_beside_the_ground_is_void(tmp_path, crack):
    labels = np.where(OUTSIDE, np.uint8(VOID), crack)
    assert (read(tmp_path, labels, 255) == labels).all()


@pytest.mark.parametrize("samples", [0 * CRACK + 255, np.uint8(CRACK + 2 * OUTSIDE)])
def test_what_is_ambiguous_is_refused_until_crack_is_named(tmp_path, samples):
    with pytest.raises(InputError, match=r"m\.tif .*--crack-label"):
        read(tmp_path, samples)
    assert (read(tmp_path, samples, label=str(samples.max())) == (samples == samples.max())).all()
