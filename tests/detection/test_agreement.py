"""Python and the command give the same mask and cracks for every kind of input."""

import numpy as np
import pytest
import rasterio
from PIL import ExifTags, Image

import crackkeras
from crackkeras.cli import main
from crackkeras.measuring.marker import marker_cells
from crackkeras.media.video import read_frames

GRID = {"crs": "EPSG:32633", "transform": rasterio.Affine(0.002, 0, 500_000, 0, -0.002, 0)}
KINDS = [
    "turned.jpg",
    "clear.png",
    "deep.png",
    "plain.tif",
    "ortho.tif",
    "marked.tif",
    "marked.png",
    "clip.mp4",
]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, draw_wall, write_video):
    folder, wall = tmp_path_factory.mktemp("inputs"), draw_wall(320, 400)
    wall[40:52, 200:260] = wall[20:70, 60:66] = wall[52:110, 330:338] = wall[47:110, 332:336] = 30
    marked, holed, turn = wall.copy(), wall.copy(), Image.Exif()
    marked[120:300, 120:300] = 255
    marked[150:270, 150:270] = np.kron(marker_cells(), np.ones((20, 20), np.uint8))[..., None]
    holed[200:] = 0
    turn[ExifTags.Base.Orientation] = 6
    Image.fromarray(wall).save(folder / "turned.jpg", exif=turn)
    Image.fromarray(np.dstack([holed, (holed[..., 0] > 0) * np.uint8(255)])).save(folder / "clear.png")
    Image.fromarray(wall[..., 0] * np.uint16(257)).save(folder / "deep.png")
    Image.fromarray(wall).save(folder / "plain.tif")
    Image.fromarray(marked).save(folder / "marked.png")
    for name, pixels, nodata in (("ortho.tif", holed, 0), ("marked.tif", marked, None)):
        with rasterio.open(
            folder / name, "w", "GTiff", 400, 320, 3, dtype="uint8", nodata=nodata, **GRID
        ) as file:
            file.write(pixels.transpose(2, 0, 1))
    write_video(folder / "clip.mp4", [wall])
    return folder


@pytest.mark.parametrize("feeding", [{}, {"mode": "resize"}, {"sorts_marks": True}])
def test_python_and_the_command_agree(inputs, make_bundle, tmp_path, feeding):
    bundle, out = make_bundle(tmp_path / "bundle", **feeding), tmp_path / "out"
    options = "--marker-mm 60 --severity 3.9,20 --severity-width mean --road-direction 90"
    with pytest.raises(SystemExit, match="0"):
        main(["predict", str(inputs), "--out", str(out), "--model", str(bundle), *options.split()])
    detector, records = (
        crackkeras.Detector(bundle),
        {r.image: r for r in crackkeras.open_survey(out).records()},
    )
    for name in KINDS:
        given = next(read_frames(inputs / name, 1)).pixels if name == "clip.mp4" else inputs / name
        result = detector(
            given, marker_mm=60, severity="3.9,20", severity_width="mean", road_direction_deg=90
        )
        assert np.array_equal(np.asarray(Image.open(out / records[name].mask)) > 0, result.mask), name
        assert [crack.to_json() for crack in result.cracks] == records[name].cracks != [], name
        assert [mark.to_json() for mark in result.doubtful] == records[name].doubtful, name
    sources = {name: record.scale["source"] for name, record in records.items() if record.scale}
    assert sources == {"ortho.tif": "georeference", "marked.tif": "marker", "marked.png": "marker"}
