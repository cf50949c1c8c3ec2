"""Real cracks moved to other photos, so that no kind of scene can stand for "no crack"."""

import cv2
import numpy as np

from crackkeras.data.rendering import brush
from crackkeras.data.rendering.brush import Pixels
from crackkeras.media.pixels import grown

_FAINTEST = 0.85  # A crack that lets more of the light through than this is lost on another surface.
_DARKEST_SURFACE = 45


def lift_crack(photo: Pixels, donor: Pixels, crack: Pixels) -> tuple[Pixels, Pixels]:
    """Darken `photo` as much as the `crack`, bool `(H, W)`, darkens `donor` against the surface beside it.

    Returns:
        The photo, and where a crack can now be seen in it: nowhere, if it would be too faint.
    """
    grey = cv2.cvtColor(donor, cv2.COLOR_RGB2GRAY).astype(np.float32)
    near = grown(crack, 2)
    sound = (1 - near).astype(np.float32)
    # Close surface counts most, and far surface takes over in the middle of a wide gap.
    lit, weight = (
        cv2.blur(part, (15, 15)) + 0.02 * cv2.blur(part, (91, 91)) for part in (grey * sound, sound)
    )
    light = np.minimum((grey + 1) * (weight + 1e-6) / (lit + weight + 1e-6), 1)
    if not crack.any() or light[crack].mean() > _FAINTEST or np.median(photo[crack]) < _DARKEST_SURFACE:
        return photo, np.zeros_like(crack)
    cover = ((1 - light) * brush.soften(near * np.uint8(255), 1)).astype(np.uint8)
    return brush.darken(photo, cover, 1), crack
