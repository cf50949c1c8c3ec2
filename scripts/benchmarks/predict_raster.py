"""The time and memory of a whole `predict`, with measures and report, on GeoTIFFs of 25 and 256 MP."""

import tempfile
from pathlib import Path

import rasterio
from runs import mosaics, parser, predict

from crackkeras.results.folder import read_records


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--strips", action="store_true", help="store the rasters in strips, not tiles")
    given = options.parse_args()
    grid = {"crs": "EPSG:32633", "transform": rasterio.Affine(0.001, 0, 500_000, 0, -0.001, 5_000_000)}
    layout = {"tiled": not given.strips, "compress": "deflate", "zlevel": 1, "num_threads": "all_cpus"}
    peaks = []
    for side in (5_000, 16_000):
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "deck.tif")
            with rasterio.open(path, "w", "GTiff", side, side, 3, dtype="uint8", **grid, **layout) as raster:
                for top, band in zip(range(0, side, 1024), mosaics(given.photos, 1024, side), strict=False):
                    band = band[: side - top].transpose(2, 0, 1)
                    raster.write(band, window=((top, top + band.shape[1]), (0, side)))
            spent = predict(path, given.model)
            record = next(read_records(path.with_name("out")))
        peaks.append(spent.peak_mib)
        print(f"{side**2 // 10**6} MP, {len(record.cracks)} cracks: {spent}")
    print(f"the larger takes {peaks[1] / peaks[0]:.2f}x the memory")


if __name__ == "__main__":
    main()
