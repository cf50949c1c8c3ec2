"""What a `Detector` found in one photo."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from crackkeras.detection.findings import measure_marks
from crackkeras.measuring.crack import Crack
from crackkeras.measuring.scale import Scale
from crackkeras.measuring.settings import Measuring

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A photo and its cracks, which are measured when first asked for.

    Attributes:
        photo: Upright uint8 `(H, W, 3)` RGB.
        probability: float32 `(H, W)`, from 0 to 1.
        own_scale: A GeoTIFF's scale.
    """

    photo: NDArray[np.uint8]
    probability: NDArray[np.float32]
    threshold: float
    measuring: Measuring = field(default_factory=Measuring)
    own_scale: Scale | None = None

    @cached_property
    def mask(self) -> NDArray[np.bool_]:
        """`(H, W)`, true on cracks."""
        return self.probability >= self.threshold

    @cached_property
    def cracks(self) -> list[Crack]:
        """Each crack with its length and width, longest first."""
        return measure_marks(self.mask, self.photo, self.measuring, self.own_scale).cracks

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the photo with its mask and numbered cracks, on a new figure unless axes are given."""
        from crackkeras.reporting.plots import plot_cracks

        return plot_cracks(self.photo, self.mask, self.cracks, ax)

    def _repr_html_(self) -> str:
        from crackkeras.reporting.report import notebook_html

        return notebook_html(self.photo, self.mask, self.cracks)

    def __repr__(self) -> str:
        height, width = self.mask.shape
        return f"<Result: {width} x {height} px, {self.mask.mean():.2%} crack>"
