"""Georeferenced pictures, read and written a window at a time, so that memory does not follow their size."""

import struct
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crackkeras.errors import InputError
from crackkeras.media.decoding import MAX_PIXELS, is_tiff
from crackkeras.media.files import replacing
from crackkeras.media.gaps import CONTEXT_PX, NEAR_PX, distance_from, find_gaps, may_have_gaps
from crackkeras.media.photos import are_measured, photo_white, sampling_step, to_8_bits
from crackkeras.media.pixels import Box, edges_of

MAX_RASTER_PIXELS = 100_000_000_000
MAX_RASTER_SIDE = 2_000_000

_GEO_TAGS = ("ModelTiepointTag", "ModelTransformationTag")
_TIFF_WORLD_FILES = (".tfw", ".TFW", ".tifw", ".tiffw", ".wld")
_WORLD_FILES = {
    ".tif": _TIFF_WORLD_FILES,
    ".tiff": _TIFF_WORLD_FILES,
    ".jp2": (".j2w", ".J2W", ".jp2w", ".wld"),
    ".jpg": (".jgw", ".JGW", ".jpgw", ".wld"),
    ".jpeg": (".jgw", ".JGW", ".jpegw", ".wld"),
    ".png": (".pgw", ".PGW", ".pngw", ".wld"),
}
# Named drivers only: some of GDAL's others open further files and addresses.
_DRIVERS = {b"\0\0\0\x0cjP  ": "JP2OpenJPEG", b"\xff\xd8\xff": "JPEG", b"\x89PNG": "PNG"}
_GEOJP2 = bytes.fromhex("b14bf8bd083d4b43a5ae8cd7d5a6ce03")
_LEAST_CACHE_BYTES, _MOST_CACHE_BYTES = 32 * 2**20, 1024 * 2**20
_BAND_ROWS = 2560  # The tallest window that anything reads.


class Raster:
    """An open georeferenced picture. `raster[rows, columns]` gives uint8 RGB, as a photo's array would."""

    def __init__(self, dataset: Any) -> None:
        self.dataset = dataset
        self.shape: tuple[int, ...] = (dataset.height, dataset.width, 3)
        roles = {role.name: band for band, role in enumerate(dataset.colorinterp, 1)}
        self._alpha = roles.get("alpha")
        data = [band for band in dataset.indexes if band != self._alpha]
        named = [roles[name] for name in ("red", "green", "blue") if name in roles]
        self._bands = named if len(named) == 3 else data[: 3 if len(data) >= 3 else 1]
        self._palette = None
        if "palette" in roles:
            self._palette = np.array([colour[:3] for colour in dataset.colormap(1).values()], np.uint8)

    def __getitem__(self, box: Box) -> NDArray[np.uint8]:
        return self._to_rgb(self.samples(box))

    def valid(self, box: Box) -> NDArray[np.bool_]:
        """Which pixels the file marks as data, by the no-data value, the mask band and alpha together."""
        unmasked = self.dataset.read_masks(self._bands, window=self._window(box)).any(axis=0)
        return np.asarray(unmasked & self._opaque(box))

    def seen(self, box: Box) -> NDArray[np.bool_]:
        """Which pixels of a photo show ground: as `valid`, with black cracks and without a gap's fringe."""
        if (level := self._blank_level) is None:
            return self.valid(box)
        seen = self._opaque(box)
        if may_have_gaps(distance_from(level, self[self._around(box, NEAR_PX)[0]])):
            around, inner = self._around(box, CONTEXT_PX)
            distance = distance_from(level, self[around])
            seen &= distance.any() and ~find_gaps(distance)[inner]
        return seen

    def boxes(self) -> Iterator[Box]:
        """Windows that cover the raster, in the order that reads fastest."""
        for top in range(0, self.shape[0], 512):
            for left in range(0, self.shape[1], 4096):
                yield slice(top, top + 512), slice(left, left + 4096)

    @cached_property
    def _white(self) -> float:
        """One white for the whole raster, or a window in shadow would be brightened on its own."""
        if self.dataset.dtypes[0] == "uint8":
            return 255
        step = min(sampling_step(*self.shape[:2]), 512)
        some = np.s_[::step, ::step]
        return photo_white(
            np.concatenate([self.samples(box)[some][self.valid(box)[some]] for box in self.boxes()])
        )

    @cached_property
    def _blank_level(self) -> int | None:
        """The no-data value if it is black or white, which real pixels can also be."""
        by_value = any(flag.name == "nodata" for flag in self.dataset.mask_flag_enums[self._bands[0] - 1])
        levels = (0, 255) if self.dataset.dtypes[0] == "uint8" else (0,)
        is_level = by_value and self._palette is None and self.dataset.nodata in levels
        return int(self.dataset.nodata) if is_level else None

    def _opaque(self, box: Box) -> NDArray[np.bool_]:
        window = self._window(box)
        opaque = np.ones((window.height, window.width), bool)
        if self._alpha:
            is_lossy = self.dataset.driver == "JP2OpenJPEG" or self.dataset.profile.get("compress") == "jpeg"
            opaque &= self.dataset.read(self._alpha, window=window) > (127 if is_lossy else 0)
        if self.dataset.dtypes[0].startswith("float"):
            opaque &= are_measured(self.samples(box))
        return opaque

    def _around(self, box: Box, by_px: int) -> tuple[Box, Box]:
        """A wider window, and the first one's place within it."""
        (top, bottom), (left, right) = self._window(box).toranges()
        above, before = max(top - by_px, 0), max(left - by_px, 0)
        wider = np.s_[above : bottom + by_px, before : right + by_px]
        return wider, np.s_[top - above : bottom - above, left - before : right - before]

    def _to_rgb(self, samples: NDArray[Any]) -> NDArray[np.uint8]:
        if self._palette is not None:
            return np.asarray(self._palette[samples[..., 0]])
        levels = to_8_bits(samples, self._white)
        return levels if levels.shape[2] == 3 else np.repeat(levels, 3, axis=2)

    def samples(self, box: Box) -> NDArray[Any]:
        """`(H, W, 1)` or `(H, W, 3)` values as they are stored."""
        window = self._window(box)
        samples = np.empty((window.height, window.width, len(self._bands)), self.dataset.dtypes[0])
        self.dataset.read(self._bands, window=window, out=samples.transpose(2, 0, 1))
        return samples

    def _window(self, box: Box) -> Any:
        return _window(box, self.dataset)


class MaskRaster:
    """An open mask GeoTIFF. `mask[rows, columns]` gives truth values, as a mask's array would."""

    def __init__(self, dataset: Any) -> None:
        self.dataset = dataset
        self.shape: tuple[int, ...] = (dataset.height, dataset.width)

    def __getitem__(self, box: Box) -> NDArray[np.bool_]:
        return np.asarray(self.dataset.read(1, window=_window(box, self.dataset)) > 0)


def is_georeferenced(path: Path) -> bool:
    """Whether a picture is placed on a map, by its own tags or by a file beside it."""
    try:
        driver = _driver(path)
        if driver == "GTiff":
            import tifffile

            with tifffile.TiffFile(path) as tiff:
                return any(tag in tiff.pages.first.tags for tag in _GEO_TAGS) or bool(sidecars(path))
        if driver == "JP2OpenJPEG" and _has_map_box(path):
            return True
        return driver is not None and _notes(path) in sidecars(path)
    except Exception:  # The photo reader will name what is wrong with it.
        return False


def sidecars(path: Path) -> tuple[Path, ...]:
    """The files beside a picture that place it on a map: a world file, or GDAL's notes."""
    if (suffixes := _WORLD_FILES.get(path.suffix.lower())) is None:
        return ()
    # Viewers also leave such notes beside plain photos, with only statistics in them.
    notes = [_notes(path)] if _notes(path).is_file() and b"<SRS" in _notes(path).read_bytes() else []
    if not notes and path.suffix.lower() in (".jpg", ".jpeg", ".png"):
        return ()  # A world file alone has no unit, so the photo would gain nothing.
    return (*(path.with_suffix(suffix) for suffix in suffixes if path.with_suffix(suffix).is_file()), *notes)


def _notes(path: Path) -> Path:
    return path.with_name(f"{path.name}.aux.xml")


def _driver(path: Path) -> str | None:
    if is_tiff(path):
        return "GTiff"
    with path.open("rb") as file:
        start = file.read(8)
    return next((driver for mark, driver in _DRIVERS.items() if start.startswith(mark)), None)


def _has_map_box(path: Path) -> bool:
    """Whether one of a JPEG 2000 file's boxes is GeoJP2 or GMLJP2."""
    with path.open("rb") as file:
        while len(head := file.read(32)) == 32:
            size, kind, long_size = struct.unpack_from(">I4sQ", head)
            if (kind == b"uuid" and _GEOJP2 in head) or (kind == b"asoc" and b"gml.data" in head):
                return True
            if (size := long_size if size == 1 else size) < 8:
                break  # The last box may give no size.
            file.seek(size - len(head), 1)
    return False


@contextmanager
def open_raster(path: Path) -> Iterator[Raster]:
    """Open a georeferenced picture. Damage met while it is open is an `InputError` that names it."""
    try:
        import rasterio
    except ImportError as error:
        raise InputError(f"{path} is georeferenced; run: pip install 'crackkeras[geo]'") from error
    warnings.filterwarnings("ignore", category=rasterio.errors.NodataShadowWarning)
    try:
        # Without the setting, GDAL paints over the missing part of a JPEG.
        with (
            rasterio.Env(GDAL_ERROR_ON_LIBJPEG_WARNING=True),
            rasterio.open(path, driver=(path.is_file() and _driver(path)) or "GTiff") as dataset,
        ):
            _check_size(path, dataset)
            with rasterio.Env(GDAL_CACHEMAX=_cache_bytes(dataset), GDAL_TIFF_INTERNAL_MASK=True):
                yield Raster(dataset)
    except rasterio.errors.RasterioIOError as error:
        raise InputError(
            f"{path} is damaged or cut short ({error.__cause__ or error}); copy it again"
        ) from error


@contextmanager
def open_mask_raster(path: Path) -> Iterator[MaskRaster]:
    """Open a mask that `mask_writer` wrote."""
    with open_raster(path) as raster:
        yield MaskRaster(raster.dataset)


@contextmanager
def mask_writer(
    path: Path, like: Raster
) -> Iterator[Callable[[Box, NDArray[np.bool_], NDArray[np.bool_]], None]]:
    """Give a function of a box, its cracks and its valid pixels, which fills a mask on a raster's grid.

    The mask is a tiled 0/255 GeoTIFF. Its mask band marks where the raster showed nothing.
    """
    import rasterio

    source = like.dataset
    points, points_crs = source.gcps
    place = (
        {"gcps": points, "crs": points_crs} if points else {"transform": source.transform, "crs": source.crs}
    )
    layout = {"tiled": True, "compress": "deflate", "zlevel": 1, "bigtiff": "if_safer"}
    # GDAL only logs a write that fails, so a full disk would leave a mask that looks whole. Even a large
    # mask packs small, so it is made in memory and written by Python.
    with rasterio.MemoryFile() as memory:
        with memory.open("GTiff", source.width, source.height, 1, dtype="uint8", **place, **layout) as mask:

            def write(box: Box, crack: NDArray[np.bool_], valid: NDArray[np.bool_]) -> None:
                mask.write(crack.view(np.uint8) * np.uint8(255), 1, window=_window(box, mask))
                mask.write_mask(valid.view(np.uint8) * np.uint8(255), window=_window(box, mask))

            yield write
        with replacing(path) as partial:
            partial.write_bytes(memory.getbuffer())


def _window(box: Box, dataset: Any) -> Any:
    from rasterio.windows import Window

    top, bottom, left, right = edges_of(box, (dataset.height, dataset.width))
    return Window(left, top, right - left, bottom - top)


def _check_size(path: Path, dataset: Any) -> None:
    height, width = dataset.shape
    if height * width > MAX_RASTER_PIXELS or max(height, width) > MAX_RASTER_SIDE:
        raise InputError(
            f"{path} has {width:,} x {height:,} pixels, over the limit of "
            f"{MAX_RASTER_PIXELS // 10**9} gigapixels and {MAX_RASTER_SIDE:,} a side; cut it into parts"
        )
    rows, columns = dataset.block_shapes[0]
    if rows * columns > MAX_PIXELS:
        raise InputError(
            f"{path} is stored in blocks too large to read; run gdal_translate -co TILED=YES on it"
        )
    # A file cut short lacks its last block: better to learn that now than after hours.
    dataset.read(window=((height - 1, height), (width - 1, width)))


def _cache_bytes(dataset: Any) -> int:
    """Strips span the raster's width, so a row of windows must stay cached or each would unpack it again."""
    if dataset.block_shapes[0][1] < dataset.width:
        return _LEAST_CACHE_BYTES
    band = _BAND_ROWS * dataset.width * dataset.count * np.dtype(dataset.dtypes[0]).itemsize
    return int(np.clip(band, _LEAST_CACHE_BYTES, _MOST_CACHE_BYTES))
