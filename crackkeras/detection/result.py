"""What a `Detector` found in one photo."""

import logging
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from crackkeras.detection.findings import Findings, measure_marks
from crackkeras.detection.marks import Marks
from crackkeras.measuring.crack import Crack
from crackkeras.measuring.scale import Scale
from crackkeras.measuring.settings import Measuring

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Result:
    """A photo and its cracks, which are measured when first asked for. Drawing on its arrays changes nothing.

    Attributes:
        probability: float32 `(H, W)`, from 0 to 1.
        own_scale: A GeoTIFF's scale.
        unusable: Why the photo is too poor to judge, such as "blurred", or None. If there is a cause,
            having no cracks says nothing of the surface.
    """

    def __init__(
        self,
        photo: NDArray[np.uint8],
        probability: NDArray[np.float32],
        threshold: float,
        marks: Marks,
        measuring: Measuring,
        own_scale: Scale | None,
        unusable: str | None,
    ) -> None:
        self._photo, self._marks, self.measuring = np.array(photo, order="C"), marks, measuring
        self.probability, self.threshold = probability, threshold
        self.own_scale, self.unusable = own_scale, unusable

    @cached_property
    def photo(self) -> NDArray[np.uint8]:
        """Upright uint8 `(H, W, 3)` RGB."""
        return self._photo.copy()

    @cached_property
    def mask(self) -> NDArray[np.bool_]:
        """`(H, W)`, true on the cracks that count."""
        return self._marks.mask[:, :].copy()

    @property
    def cracks(self) -> list[Crack]:
        """Each crack that counts, with its length, width and confidence, longest first."""
        return self._findings.cracks

    @property
    def doubtful(self) -> list[Crack]:
        """The marks that are faint, or straight like a joint. They are measured, but not in the mask."""
        return self._findings.doubtful

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the photo with its mask and numbered cracks, on a new figure unless axes are given."""
        from crackkeras.reporting.plots import plot_cracks

        return plot_cracks(self._photo, self._marks.mask, self.cracks, self.doubtful, self.unusable, ax)

    @cached_property
    def _findings(self) -> Findings:
        if self.unusable:
            logging.getLogger(__name__).warning("The photo is too poor to judge: %s.", self.unusable)
        return measure_marks(self._marks, self._photo, self.measuring, self.own_scale)

    def _repr_html_(self) -> str:
        from crackkeras.reporting.report import notebook_html

        return notebook_html(self._photo, self._marks.mask, self.cracks, self.doubtful, self.unusable)

    def __repr__(self) -> str:
        height, width = self.mask.shape
        cause = f", unusable: {self.unusable}" if self.unusable else ""
        return f"<Result: {width} x {height} px, {self.mask.mean():.2%} crack{cause}>"
