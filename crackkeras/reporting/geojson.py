"""GeoJSON (RFC 7946): the centrelines of georeferenced rasters, and the places where photos were taken."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from crackkeras.measuring.crack import Crack
from crackkeras.measuring.pictures import Floats
from crackkeras.media.files import replacing
from crackkeras.media.georeference import Georeference
from crackkeras.reporting.tables import image_row, review_row, severity_classes
from crackkeras.results.contents import Contents
from crackkeras.results.folder import DOUBTFUL_GEOJSON, GEOJSON, PHOTOS_GEOJSON
from crackkeras.results.originals import place_of
from crackkeras.results.records import Measures
from crackkeras.results.reviewed import Reviewed

_DECIMALS = 10  # A hundredth of a millimetre.


def write_features(path: Path, image: str, cracks: Sequence[Crack], place: Georeference) -> None:
    """Write one raster's cracks and marks in doubt."""
    _write(path, (_crack_feature(image, one.to_json(), one.simplified(0.25), place) for one in cracks))


def write_geojson(contents: Contents) -> None:
    """Write the rasters' cracks, their marks in doubt apart, and a point for each photo with GPS."""
    out, rasters, points = contents.out, [], []
    for photo in contents:
        record = photo.record
        if record.geojson and not record.copy_of:
            rasters.append((record.key, bool(record.doubtful)))
        if record.position:
            row = image_row(record, severity_classes(contents.run)) | review_row(photo)
            place = [record.position["longitude"], record.position["latitude"]]
            points.append(_feature(row, "Point", place))
    for path, in_doubt in ((GEOJSON, False), (DOUBTFUL_GEOJSON, True)):
        if keys := [key for key, has_doubts in rasters if has_doubts or not in_doubt]:
            features = (feature for key in keys for feature in _reviewed_features(contents.reviewed(key)))
            _write(
                out / path,
                (one for one in features if bool(json.loads(one)["properties"].get("doubt")) == in_doubt),
            )
    if points:
        _write(out / PHOTOS_GEOJSON, points)


def _reviewed_features(photo: Reviewed) -> Iterator[str]:
    if not photo.decisions or not (place := place_of(photo.out, photo.found)):
        return _read(photo.out / str(photo.found.geojson))
    marks = (mark for mark in photo.marks if mark.verdict != "rejected")
    return (_crack_feature(photo.found.image, photo.measures(mark), mark.lines, place) for mark in marks)


def _crack_feature(image: str, measures: Measures, lines: Sequence[Floats], place: Georeference) -> str:
    points = place.to_lon_lat(np.concatenate(lines)).round(_DECIMALS)
    parts = np.split(points, np.cumsum([len(line) for line in lines[:-1]], dtype=int))
    return _feature({"image": image, **measures}, "MultiLineString", [part.tolist() for part in parts])


def _feature(properties: Measures, kind: str, coordinates: object) -> str:
    geometry = {"type": kind, "coordinates": coordinates}
    return json.dumps({"type": "Feature", "properties": properties, "geometry": geometry})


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
