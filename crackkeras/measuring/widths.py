"""A width or a range for each stretch of crack: from the photo where it can be read, else from the mask."""

from dataclasses import replace

import numpy as np

from crackkeras.measuring.pictures import Floats, Ints
from crackkeras.measuring.profiles import BLURS_PX, Fits, half_dark_width
from crackkeras.measuring.stations import Source, Stations, by_crack_mean, by_crack_median

RESOLVED_PX = 3.0
_RESOLVED_BLURS = 3.0
_OPEN_DARKNESS = 0.35
_SHORTEST_PX = 48
_CLEAN_MISFITS = (0.08, 0.25)
_MOST_MISFIT = 0.5
_MOST_ROUGHNESS = 0.2
_MOST_IMBALANCE = 0.6


def widths_from_mask(stations: Stations, crack: Ints, mean_px: Floats) -> Stations:
    """Scale the mask's widths so that each crack's average its `mean_px`, its area over its length."""
    factor = mean_px[crack] / by_crack_mean(stations.read_px[:, 1], stations.stretch_px, crack)
    width = stations.read_px * factor[:, None]
    width[stations.source == Source.GAP, 0] = 0
    return replace(stations, read_px=width)


def widths_from_photo(stations: Stations, crack: Ints, fits: Fits) -> Stations:
    """Read each station by the band that fits it, or by its edges where it is too ragged for a band.

    `crack` numbers each station's crack, in order from 0. A crack has one blur.
    """
    weight, mask_px = stations.stretch_px * (stations.source != Source.GAP), stations.read_px[:, 1]
    starts = crack.searchsorted(np.arange(crack[-1] + 1))
    best = np.add.reduceat(weight[:, None] * np.minimum(fits.misfit, _MOST_MISFIT), starts).argmin(axis=1)
    at, blur = (np.arange(len(crack)), best[crack]), BLURS_PX[best[crack]]
    band, misfit = fits.width_px[at].astype(float), fits.misfit[at]
    has_band = (misfit < _MOST_MISFIT) & (fits.roughness(*at) < _MOST_ROUGHNESS)
    has_band &= fits.imbalance < _MOST_IMBALANCE
    has_edges = np.isfinite(fits.between_edges_px)

    # One gives way to the other by degrees, so that a slightly different photo has nearly the same width.
    ragged = np.where(has_band, np.interp(misfit, _CLEAN_MISFITS, (0, 1)) * has_edges, 1)

    def blend(of_band: Floats, of_edges: Floats) -> Floats:
        return np.asarray(
            np.fmax(of_band, 0) * (1 - ragged) + np.fmax(of_edges, 0) * ragged
        )  # NaN has no weight.

    width = blend(band, fits.between_edges_px)
    darkness = blend(fits.darkness[at], fits.floor_darkness).clip(0, 1)
    high = blend(half_dark_width(band, blur) + 0.5, 1.1 * fits.between_edges_px + 1)
    is_read = (has_band | has_edges) & (weight > 0)
    is_read &= (width < 1.5 * mask_px + 3) | (darkness > 0.4)  # A pale band far past the mask is a stain.
    finest = np.maximum(RESOLVED_PX, _RESOLVED_BLURS * blur)
    # Blur pales what it widens. So a band that is nearly black is soft-edged, and not a blurred hairline.
    finest -= np.maximum(finest - 5, 0) * np.interp(fits.floor_darkness, (0.5, 0.75), (0, 1))
    # An opening is dark, and grows darker as it widens. A band that is paler than that is partly stain, and
    # counts for the width that would take as much light.
    usual_width, usual_darkness = (
        by_crack_median(part, weight * is_read, crack) for part in (width, darkness)
    )
    is_wider = np.interp(width / (usual_width + 1e-6), (1.1, 1.4), (0, 1))
    expected = np.fmax(_OPEN_DARKNESS + 0.15 * ragged, 0.85 * usual_darkness * is_wider)
    opening = width * np.minimum(darkness / expected, 1)
    is_long = np.bincount(crack, weight)[crack] >= _SHORTEST_PX
    resolved = is_read & is_long & (opening >= np.maximum(finest, 0.75 * width))

    # Even a black crack must be `width * darkness` wide to take so much light.
    read = np.column_stack([width * darkness, opening, np.maximum(high, width)])
    read[resolved] = opening[resolved, None]
    unread = _range_from_mask(mask_px, read[:, 2], weight * is_read, crack)
    unread[weight == 0, 0] = 0
    return replace(
        stations,
        points=stations.points + (fits.shift_px * is_read)[:, None] * stations.normals,
        source=np.where(is_read, Source.PHOTO, stations.source),
        resolved=resolved,
        read_px=np.where(is_read[:, None], read, unread),
    )


def _range_from_mask(mask_px: Floats, high_px: Floats, weight: Floats, crack: Ints) -> Floats:
    """A mask is seldom narrower than its crack, and often far wider. What was read says by how much here."""
    slack = np.minimum(np.fmax(by_crack_median(mask_px - high_px, weight, crack), 0), mask_px / 2)
    high = mask_px - slack
    return np.column_stack([np.clip(0.5 * mask_px - 2, 0, 0.7 * high), 0.7 * high, 1.1 * high + 1])
