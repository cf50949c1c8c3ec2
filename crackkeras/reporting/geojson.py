"""The cracks of georeferenced rasters as GeoJSON (RFC 7946): centrelines in WGS 84, with their measures."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from crackkeras.measuring.crack import Crack
from crackkeras.media.files import replacing
from crackkeras.media.georeference import Georeference
from crackkeras.results.folder import DOUBTFUL_GEOJSON, GEOJSON, read_records

_DECIMALS = 10  # A hundredth of a millimetre.


def write_features(path: Path, image: str, cracks: Sequence[Crack], place: Georeference) -> None:
    """Write one raster's cracks and marks in doubt."""
    _write(path, _features(image, cracks, place))


def write_geojson(out: Path) -> None:
    """Join the side files of a folder's rasters, if it has any: the cracks, and apart the marks in doubt."""
    rasters = [
        (record.geojson, record.doubtful)
        for record in read_records(out)
        if record.geojson and not record.copy_of
    ]
    for path, in_doubt in ((GEOJSON, False), (DOUBTFUL_GEOJSON, True)):
        if names := [name for name, doubtful in rasters if doubtful or not in_doubt]:
            features = (feature for name in names for feature in _read(out / name))
            _write(
                out / path,
                (one for one in features if bool(json.loads(one)["properties"].get("doubt")) == in_doubt),
            )


def _features(image: str, cracks: Sequence[Crack], place: Georeference) -> Iterator[str]:
    for crack in cracks:
        lines = crack.simplified(0.25)
        points = place.to_lon_lat(np.concatenate(lines)).round(_DECIMALS)
        parts = np.split(points, np.cumsum([len(line) for line in lines[:-1]], dtype=int))
        geometry = {"type": "MultiLineString", "coordinates": [part.tolist() for part in parts]}
        yield json.dumps(
            {"type": "Feature", "properties": {"image": image, **crack.to_json()}, "geometry": geometry}
        )


def _write(path: Path, features: Iterable[str]) -> None:
    """One feature a line, so that files are joined without being held whole."""
    with replacing(path) as partial, partial.open("w", encoding="utf-8") as file:
        file.write('{"type": "FeatureCollection", "features": [')
        for number, feature in enumerate(features):
            file.write(f"{',' * bool(number)}\n{feature}")
        file.write("\n]}\n")


def _read(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8") as file:
        yield from (line.rstrip(",\n") for line in file if line.startswith('{"type": "Feature",'))
