"""Where a raster's pixels lie on the Earth, and how large they really are."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crackkeras.errors import InputError
from crackkeras.media.rasters import Raster

Floats = NDArray[np.floating[Any]]

# WGS 84
_EQUATOR_MM = 6_378_137_000
_ECCENTRICITY_SQUARED = 0.00669437999014
_STEP_PX = 100
# OpenDroneMap puts a mosaic that has no GPS at the zero of UTM zone 30N, in the open Atlantic.
_PLACEHOLDER_LON_LAT = (-7.4887, 0)
_PLACEHOLDER_DEGREES = 0.25


@dataclass(frozen=True)
class Georeference:
    """A raster's place on a map. Points are `(n, 2)` x, y, with pixel centres at whole numbers."""

    grid: Floats
    crs: Any
    centre: tuple[float, float]

    @classmethod
    def of(cls, raster: Raster) -> Georeference | None:
        """None unless the raster has a true grid, and a coordinate system to give the grid's unit."""
        dataset = raster.dataset
        if not dataset.crs or _counts_pixels(dataset.transform, dataset.height):
            return None
        if dataset.crs.is_geographic and abs(dataset.bounds.top) > 100:
            raise InputError(
                f"{dataset.name} claims degrees but lies at latitude {dataset.bounds.top:,.0f}; "
                "give it its true coordinate system with gdal_translate -a_srs"
            )
        place = cls(
            np.reshape(dataset.transform[:6], (2, 3)), dataset.crs, (dataset.width / 2, dataset.height / 2)
        )
        return None if place.is_on_earth and place._is_placeholder() else place

    def _is_placeholder(self) -> bool:
        """Judged by the place, which outlasts cropping, resampling and a change of projection."""
        corner = self.to_lon_lat(np.zeros((1, 2)))
        return bool(np.abs(corner - _PLACEHOLDER_LON_LAT).max() < _PLACEHOLDER_DEGREES)

    @property
    def is_on_earth(self) -> bool:
        """False for a site's own grid, which has a unit but no place."""
        return bool(self.crs.is_geographic or self.crs.is_projected)

    def to_lon_lat(self, points: Floats) -> Floats:
        """Longitude and latitude in WGS 84."""
        from rasterio.warp import transform

        x, y = self.grid[:, :2] @ (points.astype(float) + 0.5).T + self.grid[:, 2:]
        return np.array(transform(self.crs, "EPSG:4326", x, y)).T

    def mm_per_px(self) -> Floats:
        """The 2x2 matrix from a step in pixels to millimetres on the ground, at the raster's centre.

        It is measured on the ellipsoid, since a map's own unit may be feet, degrees or stretched metres.
        """
        if not self.is_on_earth:
            return self.grid[:, :2] * float(self.crs.units_factor[1]) * 1000
        places = self.to_lon_lat(self.centre + np.array([[0, 0], [_STEP_PX, 0], [0, _STEP_PX]]))
        steps = np.radians((places[1:] - places[0] + 180) % 360 - 180) / _STEP_PX
        latitude = math.radians(places[0, 1])
        shrink = 1 - _ECCENTRICITY_SQUARED * math.sin(latitude) ** 2
        east = _EQUATOR_MM / math.sqrt(shrink) * math.cos(latitude)
        north = _EQUATOR_MM * (1 - _ECCENTRICITY_SQUARED) / shrink**1.5
        return np.asarray((steps * (east, north)).T)


def _counts_pixels(grid: Any, height: int) -> bool:
    """Whether a grid is the one that programs write when they have none: a unit a pixel, from zero."""
    is_unit = (grid.a, grid.b, grid.d, abs(grid.e)) == (1, 0, 0, 1)
    return bool(is_unit and abs(grid.c) <= 0.5 and min(abs(grid.f), abs(grid.f - height)) <= 0.5)
