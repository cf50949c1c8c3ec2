import errno
import json
import math
import shutil
import subprocess
import sys

import numpy as np
import pytest
import rasterio
import tifffile
from rasterio import Affine
from rasterio.enums import ColorInterp

from crackkeras import Detector, InputError
from crackkeras.inference.engine import Engine
from crackkeras.results.folder import read_records
from crackkeras.survey.predict import predict

UTM = {"crs": "EPSG:32633", "transform": Affine(0.002, 0, 500_000, 0, -0.002, 0)}
EARTH_M = 6_378_137


def write_raster(path, pixels, *, finish=lambda dataset: None, **options):
    height, width, count = pixels.shape
    with rasterio.open(
        path, "w", "GTiff", width, height, count, dtype=pixels.dtype, **UTM | options
    ) as dataset:
        finish(dataset)
        dataset.write(pixels.transpose(2, 0, 1))
    return path


@pytest.fixture
def run(dark_bundle, tmp_path):
    def run(path, **options):
        predict([path], tmp_path / "out", model=dark_bundle, **options)
        return next(read_records(tmp_path / "out"))

    return run


def test_a_crack_across_windows_is_one_crack_in_the_right_place(run, draw_wall, dark_bundle, tmp_path):
    wall = draw_wall(600, 4500, top=297)
    record = run(write_raster(tmp_path / "deck.tif", wall, tiled=True))
    (crack,) = record.cracks
    assert (crack["length_mm"], crack["mean_width_mm"]) == pytest.approx((8960, 14), rel=0.02)
    with rasterio.open(tmp_path / "out" / record.mask) as mask:
        assert (mask.crs, mask.transform, mask.block_shapes) == (UTM["crs"], UTM["transform"], [(256, 256)])
        assert (mask.read(1) == Detector(dark_bundle)(wall).mask * 255).all()
    (feature,) = json.loads((tmp_path / "out/cracks.geojson").read_text())["features"]
    assert feature["properties"] == {"image": "deck.tif"} | crack
    # Zone 33 meets the equator at 15 degrees east, where a degree of its grid is this many metres.
    metres = (np.array(feature["geometry"]["coordinates"][0]) - (15, 0)) * (111_275, 110_530)
    assert sorted(metres[[0, -1], 0]) == pytest.approx([0.02, 8.98], abs=0.004)
    assert metres[:, 1] == pytest.approx(-0.601, abs=0.0005)


@pytest.mark.parametrize("changed", [False, True])
def test_a_stopped_raster_goes_on_unless_it_has_changed(
    dark_bundle, draw_wall, tmp_path, monkeypatch, changed
):
    path, call, calls = write_raster(tmp_path / "deck.tif", draw_wall(300, 3000)), Engine.__call__, []
    most = math.inf

    def counted(engine, photos):
        if len(calls) >= most:
            raise OSError(errno.ENOSPC, "No space left on device")
        calls.append(photos.shape)
        return call(engine, photos)

    def run(name):
        calls.clear()
        predict([path], out := tmp_path / name / "out", model=dark_bundle, threads=1)
        return len(calls), {p.relative_to(out): p.is_file() and p.read_bytes() for p in out.rglob("*")}

    monkeypatch.setattr(Engine, "__call__", counted)
    most = 2
    with pytest.raises((OSError, InputError), match="space"):
        run("stopped")
    most = math.inf
    if changed:
        write_raster(path, draw_wall(300, 3000, top=200))
    (again, files), (afresh, expected) = run("stopped"), run("unbroken")
    assert files == expected
    assert again == afresh - (0 if changed else 2)


@pytest.mark.skipif(not shutil.which("ogrinfo"), reason="needs GDAL's command-line tools")
def test_gdal_s_tools_read_the_outputs(run, draw_wall, tmp_path):
    run(write_raster(tmp_path / "deck.tif", draw_wall(300, 300)))
    source, mask = (
        json.loads(subprocess.check_output(["gdalinfo", "-json", tmp_path / name]))
        for name in ("deck.tif", "out/masks/deck.tif")
    )
    assert all(mask[key] == source[key] for key in ("size", "geoTransform", "wgs84Extent"))
    layer = subprocess.check_output(["ogrinfo", "-al", "-so", tmp_path / "out/cracks.geojson"], text=True)
    assert all(
        words in layer for words in ("Multi Line String", "Feature Count: 1", "WGS 84", "length_mm: Real")
    )


@pytest.mark.parametrize(
    ("crs", "transform", "along_mm", "across_mm"),
    [
        ("EPSG:2263", Affine(0.01, 0, 984_250, 0, -0.01, 200_000), 3.048, 3.048),
        ("EPSG:3857", Affine(0.004, 0, 1e6, 0, -0.004, EARTH_M * math.asinh(math.sqrt(3))), 2.005, 2.002),
        ("EPSG:4326", Affine(2e-8, 0, 10, 0, -2e-8, 60), 1.116, 2.228),
        ("EPSG:32633", Affine(0.0016, -0.0024, 500_000, -0.0012, -0.0032, 0), 2.001, 4.002),
        ('LOCAL_CS["site",UNIT["foot",0.3048]]', Affine(0.01, 0, 0, 0, -0.01, 9), 3.048, 3.048),
    ],
)
def test_millimetres_are_the_ground_s_whatever_the_map(
    run, draw_wall, tmp_path, crs, transform, along_mm, across_mm
):
    (crack,) = run(write_raster(tmp_path / "a.tif", draw_wall(), crs=crs, transform=transform)).cracks
    assert crack["length_mm"] / crack["length_px"] == pytest.approx(along_mm, rel=0.001)
    assert crack["mean_width_mm"] / crack["mean_width_px"] == pytest.approx(across_mm, rel=0.002)
    assert (tmp_path / "out/cracks.geojson").exists() == crs.startswith("EPSG")


def test_a_world_file_alone_keeps_the_grid_but_gives_no_unit(run, draw_wall, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", draw_wall())
    (tmp_path / "a.tfw").write_text("2\n0\n0\n-2\n101\n199\n")
    record = run(tmp_path / "a.tif")
    assert record.cracks[0]["length_mm"] is None
    with rasterio.open(tmp_path / "out" / record.mask) as mask:
        assert mask.transform == Affine(2, 0, 100, 0, -2, 200)


@pytest.mark.parametrize("way", ["nodata", "alpha", "fifth band", "mask band", "nan", "deep", "palette"])
def test_where_there_is_no_data_there_is_no_crack(run, draw_wall, dark_bundle, tmp_path, way):
    wall, valid = draw_wall(700, 400), np.ones((700, 400), bool)
    expected = Detector(dark_bundle)(wall).mask
    valid[100:106] = valid[200:] = False
    wall[~valid], alpha = 0, valid * np.uint8(255)
    roles = [ColorInterp[name] for name in ("blue", "green", "red", "undefined", "alpha")]
    colours = {0: (0, 0, 0), 30: (30, 30, 30), 1: (180, 180, 180)}
    pixels, options = {
        "nodata": (wall, {"nodata": 0}),
        "alpha": (np.dstack([wall, alpha]), {"alpha": "yes"}),
        "fifth band": (
            np.dstack([wall, alpha * 0, alpha]),
            {"finish": lambda d: setattr(d, "colorinterp", roles)},
        ),
        "mask band": (wall, {"finish": lambda d: d.write_mask(alpha)}),
        "nan": (np.where(valid[..., None], wall / 255, np.nan), {}),
        "deep": (np.where(valid[..., None], wall * np.uint16(16), 65535), {"nodata": 65535}),
        "palette": (wall[..., :1] % 179, {"nodata": 0, "finish": lambda d: d.write_colormap(1, colours)}),
    }[way]
    record = run(write_raster(tmp_path / "a.tif", pixels, **options), masks_only=True)
    with rasterio.open(tmp_path / "out" / record.mask) as mask:
        assert (mask.read(1) == expected * 255).all() and (mask.read_masks(1) == alpha).all()
    assert (Detector(dark_bundle)(tmp_path / "a.tif").mask == expected).all()


def test_a_georeference_in_gdal_s_notes_is_used(run, draw_wall, tmp_path):
    record = run(write_raster(tmp_path / "a.tif", draw_wall(), profile="baseline"))
    assert record.scale["mm_per_px"] == pytest.approx(2, rel=0.001)


def test_metres_labelled_as_degrees_give_no_millimetres(run, draw_wall, tmp_path):
    grid = Affine(0.002, 0, 500_000, 0, -0.002, 5_000_000)
    assert (
        "claims degrees"
        in run(write_raster(tmp_path / "a.tif", draw_wall(), crs="EPSG:4326", transform=grid)).error
    )


def test_a_raster_cut_short_fails_and_leaves_no_mask(run, draw_wall, tmp_path):
    path = write_raster(tmp_path / "a.tif", draw_wall(600, 600), tiled=True)
    path.write_bytes(path.read_bytes()[:500_000])
    assert "a.tif is damaged or cut short" in run(path).error
    assert not list((tmp_path / "out").rglob("*.tif"))


@pytest.mark.parametrize(
    ("side", "layout", "cause"),
    [
        (
            400_000,
            {"tiled": True, "blockxsize": 4096, "blockysize": 4096},
            "over the limit of 100 gigapixels",
        ),
        (40_000, {"blockysize": 20_000, "compress": "deflate"}, "blocks too large"),
    ],
)
def test_a_small_file_that_claims_too_much_is_refused(run, tmp_path, side, layout, cause):
    rasterio.open(
        tmp_path / "a.tif", "w", "GTiff", side, side, 1, dtype="uint8", sparse_ok=True, **UTM, **layout
    ).close()
    assert cause in run(tmp_path / "a.tif").error


def test_without_the_extra_a_geotiff_is_not_taken_for_a_plain_photo(run, draw_wall, tmp_path, monkeypatch):
    write_raster(tmp_path / "a.tif", draw_wall())
    monkeypatch.setitem(sys.modules, "rasterio", None)
    assert "crackkeras[geo]" in run(tmp_path / "a.tif").error
