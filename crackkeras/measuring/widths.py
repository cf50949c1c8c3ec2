"""A width or a range for each stretch of crack: from the photo where it can be read, else from the mask."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crackkeras.measuring.pictures import Floats, Ints
from crackkeras.measuring.profiles import BLURS_PX, Fits, half_dark_width
from crackkeras.measuring.stations import ReadFrom, Stations, by_crack_mean, by_crack_median

RESOLVED_PX = 3.0
_RESOLVED_BLURS = 3.0
_OPEN_DARKNESS = 0.35
_SHORTEST_PX = 48
_CLEAN_MISFITS = (0.08, 0.25)
_MOST_MISFIT = 0.5
_MOST_ROUGHNESS = 0.2
_MOST_IMBALANCE = 0.6


class _Bands(NamedTuple):
    """The dark band at each station, of no width where none shows. Its blur is that of its whole crack.

    Attributes:
        under_px: What its width is under, however blurred it is.
        ragged: From 0, where it was fitted, to 1, where its edges were found.
    """

    width_px: Floats
    under_px: Floats
    darkness: Floats
    blur_px: Floats
    ragged: Floats


def widths_from_mask(stations: Stations, crack: Ints, mean_px: Floats) -> Stations:
    """Scale the mask's widths so that each crack's average its `mean_px`, its area over its length."""
    factor = mean_px[crack] / by_crack_mean(stations.read_px[:, 1], stations.stretch_px, crack)
    width = stations.read_px * factor[:, None]
    width[stations.source == ReadFrom.GAP, 0] = 0
    return replace(stations, read_px=width)


def widths_from_photo(stations: Stations, crack: Ints, fits: Fits) -> Stations:
    """Give each station a width or a range. `crack` numbers each station's crack, in order from 0."""
    weight, mask_px = stations.stretch_px * (stations.source != ReadFrom.GAP), stations.read_px[:, 1]
    band = _read_bands(fits, weight, crack)
    width, darkness = band.width_px, band.darkness
    # A pale band that spreads far past the mask is a stain.
    is_read = (width > 0) & (weight > 0) & ((width < 1.5 * mask_px + 3) | (darkness > 0.4))
    opening = _without_stain(band, weight * is_read, crack)
    finest = np.maximum(RESOLVED_PX, _RESOLVED_BLURS * band.blur_px)
    # Blur pales what it widens. So a band that is nearly black is soft-edged, and not a blurred hairline.
    finest -= np.maximum(finest - 5, 0) * np.interp(fits.floor_darkness, (0.5, 0.75), (0, 1))
    is_long = np.bincount(crack, weight)[crack] >= _SHORTEST_PX
    resolved = is_read & is_long & (opening >= np.maximum(finest, 0.75 * width))

    # Even a black crack must be `width * darkness` wide to take so much light.
    read = np.column_stack([width * darkness, opening, np.maximum(band.under_px, width)])
    read[resolved] = opening[resolved, None]
    unread = _range_from_mask(mask_px, read, weight * is_read, crack)
    unread[weight == 0, 0] = 0
    return replace(
        stations,
        points=stations.points + (fits.shift_px * is_read)[:, None] * stations.normals,
        source=np.where(is_read, ReadFrom.PHOTO, stations.source),
        resolved=resolved,
        read_px=np.where(is_read[:, None], read, unread),
    )


def _read_bands(fits: Fits, weight: Floats, crack: Ints) -> _Bands:
    """Read each station by the band that fits it, or by its edges where it is too ragged for one."""
    starts = crack.searchsorted(np.arange(crack[-1] + 1))
    best = np.add.reduceat(weight[:, None] * np.minimum(fits.misfit, _MOST_MISFIT), starts).argmin(axis=1)
    at, blur = (np.arange(len(crack)), best[crack]), BLURS_PX[best[crack]]
    fitted, misfit, between = fits.width_px[at].astype(float), fits.misfit[at], fits.between_edges_px
    is_fitted = (misfit < _MOST_MISFIT) & (fits.roughness(*at) < _MOST_ROUGHNESS)
    is_fitted &= fits.imbalance < _MOST_IMBALANCE
    # One gives way to the other by degrees, so that a slightly different photo has nearly the same width.
    ragged = np.where(is_fitted, np.interp(misfit, _CLEAN_MISFITS, (0, 1)) * np.isfinite(between), 1)

    def blend(of_fit: Floats, of_edges: Floats) -> Floats:
        return np.asarray(np.fmax(of_fit, 0) * (1 - ragged) + np.fmax(of_edges, 0) * ragged)

    under = blend(half_dark_width(fitted, blur) + 0.5, 1.1 * between + 1)
    darkness = np.minimum(blend(fits.darkness[at], fits.floor_darkness), 1)
    return _Bands(blend(fitted, between), under, darkness, blur, ragged)


def _without_stain(band: _Bands, weight: Floats, crack: Ints) -> Floats:
    """An opening is dark, and grows darker as it widens. A paler band is partly stain, the more so if it is
    soft or ragged. It counts for the opening that would take as much light.
    """
    usual_width = by_crack_median(band.width_px, weight, crack)
    is_wider = np.interp(band.width_px / (usual_width + 1e-6), (1.1, 1.4), (0, 1))
    like_the_rest = 0.85 * by_crack_median(band.darkness, weight, crack) * is_wider
    doubt = np.maximum(0.15 * band.ragged, np.interp(band.blur_px, (1.5, 2.5), (0, 0.25)))
    expected = np.fmax(_OPEN_DARKNESS + doubt, like_the_rest)
    return np.asarray(band.width_px * np.minimum(band.darkness / expected, 1))


def _range_from_mask(mask_px: Floats, read_px: Floats, weight: Floats, crack: Ints) -> Floats:
    """A mask is seldom narrower than its crack, and often far wider. What was read says by how much here."""
    slack = by_crack_median(mask_px - read_px[:, 2], weight, crack)
    high = mask_px - np.minimum(np.fmax(slack, 0), mask_px / 2)
    least, usual = (mask_px * by_crack_mean(read_px[:, part] / mask_px, weight, crack) for part in (0, 1))
    guess = np.minimum(np.where(np.isnan(usual), 0.7 * mask_px, usual), high)
    return np.column_stack([np.fmin(0.5 * mask_px - 2, least).clip(0, guess), guess, 1.1 * high + 1])
