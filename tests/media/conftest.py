import cv2
import numpy as np
import pytest


@pytest.fixture(scope="session")
def concrete():
    """Draws an RGB surface with grain of every size, as real ones have."""

    def draw(height=384, width=512, level=150, contrast=6):
        rng = np.random.default_rng(0)
        grains = [rng.normal(0, contrast, (height // side, width // side)) for side in (1, 2, 4, 8, 16, 32)]
        grey = sum(cv2.resize(grain, (width, height), interpolation=cv2.INTER_CUBIC) for grain in grains)
        return (grey[..., None] + (level + 4, level, level - 4)).clip(1, 255).astype(np.uint8)

    return draw


@pytest.fixture
def write_raster(tmp_path):
    """Writes `(H, W, bands)` samples on a map, at 1 mm a pixel unless `grid` says otherwise."""
    import rasterio

    def write(samples, name="a.tif", *, grid=(0.001, 0, 500_000, 0, -0.001, 5_500_000), **options):
        height, width, count = samples.shape
        options = {"driver": "GTiff", "crs": "EPSG:32633", "transform": rasterio.Affine(*grid)} | options
        shape = {"height": height, "width": width, "count": count, "dtype": samples.dtype}
        with rasterio.open(tmp_path / name, "w", **shape, **options) as dataset:
            dataset.write(samples.transpose(2, 0, 1))
        return tmp_path / name

    return write
