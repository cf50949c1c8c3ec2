"""From pixels to millimetres on a flat surface."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from crackkeras.errors import InputError
from crackkeras.measuring.pictures import Floats


@dataclass(frozen=True, eq=False)
class Scale:
    """Where each pixel lies on the surface.

    Attributes:
        matrix: The 3x3 homography from a pixel's x, y to millimetres.
        source: Where it came from: "given", "table", "marker" or "georeference".
        marker: The `(4, 2)` corners of the marker in the picture, if there is one.
        reach_px: How far from the marker the scale can be trusted.
    """

    matrix: Floats
    source: str = "given"
    marker: Floats | None = None
    reach_px: float = math.inf

    @classmethod
    def uniform(cls, mm_per_px: float, source: str = "given") -> Scale:
        """The scale of a picture taken square on."""
        if not 0 < mm_per_px < math.inf:
            raise InputError(f"the scale is {mm_per_px} mm a pixel: give a number above zero")
        return cls(np.diag([mm_per_px, mm_per_px, 1.0]), source)

    def covers(self, points: Floats) -> bool:
        """Whether all of the `(n, 2)` points are on this side of the horizon, and within reach."""
        if self.marker is None:
            return True
        centre = self.marker.mean(axis=0)
        depth = self._depth(points) / self._depth(centre[None])
        return bool(depth.min() > 0.2 and np.hypot(*(points - centre).T).max() <= self.reach_px)

    def to_mm(self, points: Floats) -> Floats:
        """Map `(n, 2)` points in the picture to the surface."""
        return np.asarray(
            (points @ self.matrix[:2, :2].T + self.matrix[:2, 2]) / self._depth(points)[:, None]
        )

    def area_mm2(self, points: Floats) -> Floats:
        """The area of a pixel at each point."""
        return np.asarray(np.abs(self._determinant / self._depth(points) ** 3))

    def across_mm(self, points: Floats, normals: Floats) -> Floats:
        """The width on the surface of a band one pixel wide. Seen aslant, its normal is not the picture's."""
        half_step = 0.5 * normals[:, ::-1] * (1, -1)
        along = self.to_mm(points + half_step) - self.to_mm(points - half_step)
        return np.asarray(self.area_mm2(points) / np.maximum(np.hypot(*along.T), 1e-12))

    def to_json(self) -> dict[str, Any]:
        """Its `source`, its `mm_per_px` (at the marker, if there is one) and the `marker`'s corners."""
        where = np.zeros((1, 2)) if self.marker is None else self.marker.mean(axis=0, keepdims=True)
        return {
            "source": self.source,
            "mm_per_px": float(f"{math.sqrt(self.area_mm2(where)[0]):.6g}"),
            "marker": None if self.marker is None else self.marker.astype(float).round(2).tolist(),
        }

    @cached_property
    def _determinant(self) -> float:
        return float(np.linalg.det(self.matrix))

    def _depth(self, points: Floats) -> Floats:
        return np.asarray(points @ self.matrix[2, :2] + self.matrix[2, 2])
