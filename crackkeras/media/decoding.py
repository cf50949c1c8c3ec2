"""A picture file to its upright samples. Photos and masks share this decoding and its limit."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from crackkeras.errors import InputError

if TYPE_CHECKING:
    from tifffile import TiffPage

MAX_PIXELS = 500_000_000

# Pillow's own guard would turn away a 200 MP phone photo. `check_size` stands in for it.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning, module="PIL")

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"mif1", b"msf1")
# libjpeg's other complaints, such as padding before a marker, are of files that show well.
_LOST_DATA = ("premature end", "bad huffman code", "instead of rst")
# Left out on purpose: EPS and the like, which Pillow hands to other programs.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF", "JPEG2000")


@dataclass(frozen=True)
class Bitmap:
    """A file's samples, upright and otherwise as stored.

    Attributes:
        pixels: `(H, W, 1)` grey levels or palette indices, or `(H, W, 3)` RGB, in the file's own
            number type. One-bit pictures are uint8 0 and 255.
        format: "JPEG", "PNG", "TIFF" and so on, from the content rather than the name.
        alpha: `(H, W)` opacity, 0 where clear, if the file has any.
        palette: uint8 `(256, 3)` colours, if `pixels` holds indices.
    """

    pixels: NDArray[Any]
    format: str
    alpha: NDArray[Any] | None = None
    palette: NDArray[np.uint8] | None = None


def decode(path: Path) -> Bitmap:
    """Read a whole picture. Raises `InputError` for anything missing, damaged or over `MAX_PIXELS`."""
    with _opened(path) as (source, orientation):
        stored = _from_pillow(source, path) if isinstance(source, Image.Image) else _from_tiff(source)
        alpha = None if stored.alpha is None else upright(stored.alpha, orientation)
        return Bitmap(upright(stored.pixels, orientation), stored.format, alpha, stored.palette)


def upright_size(path: Path) -> tuple[int, int]:
    """The `(height, width)` that `decode` would give, from the header."""
    with _opened(path) as (source, orientation):
        height, width = _stored_size(source)
    return (width, height) if orientation > 4 else (height, width)


def orientation_of(path: Path) -> int:
    """The EXIF orientation, 1 to 8, that `decode` applies."""
    with _opened(path) as (_, orientation):
        return orientation


def upright(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    """A view of stored pixels as EXIF orientation 1 to 8 says to show them."""
    if orientation in (3, 4, 6, 7):
        pixels = pixels[::-1]
    if orientation in (2, 3, 7, 8):
        pixels = pixels[:, ::-1]
    return pixels.swapaxes(0, 1) if orientation > 4 else pixels


def check_size(path: Path, height: int, width: int) -> None:
    """Refuse a picture that is too large to hold whole."""
    if height * width > MAX_PIXELS:
        raise _too_large(path, f"{width:,} x {height:,} pixels")


def is_tiff(path: Path) -> bool:
    """Whether the content is TIFF, whatever the name."""
    with path.open("rb") as file:
        return file.read(4) in _TIFF_STARTS


def _too_large(path: Path, size: str) -> InputError:
    return InputError(
        f"{path} has {size}, over the limit of {MAX_PIXELS // 10**6} MP for one picture; "
        "cut it into parts, or save it as a tiled GeoTIFF"
    )


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Image.Image | TiffPage, int]]:
    """The file's header and orientation. Any failure to decode within the block names the file."""
    try:
        with _open_tiff(path) if is_tiff(path) else _open_pillow(path) as source:
            check_size(path, *_stored_size(source))
            yield source, _orientation(source)
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise _too_large(path, "too many pixels") from error
    except UnidentifiedImageError as error:
        cause = "is not a picture in a known format" if path.stat().st_size else "is empty"
        raise InputError(f"{path} {cause}; copy it again, or save it as JPEG, PNG or TIFF") from error
    except MemoryError as error:
        raise InputError(f"{path} does not fit in the free memory; cut it into parts") from error
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"{path} cannot be opened ({error.strerror}); check the path") from error
    except Exception as error:  # Decoders report damage with many kinds of exception.
        cause = " ".join(str(error).split())
        raise InputError(f"{path} is damaged or cut short ({cause}); copy it again") from error


@contextmanager
def _open_pillow(path: Path) -> Iterator[Image.Image]:
    with path.open("rb") as file:
        start = file.read(64)
        formats: tuple[str, ...] = _FORMATS
        if start[8:12] in _HEIF_BRANDS and b"avif" not in start:
            try:
                import pillow_heif
            except ImportError as error:
                raise InputError(f"{path} is HEIC; run: pip install 'crackkeras[heic]'") from error
            pillow_heif.register_heif_opener()
            formats = ("HEIF",)
        with Image.open(file, formats=formats) as image:
            if image.format in ("GIF", "PNG", "WEBP") and getattr(image, "is_animated", False):
                raise InputError(f"{path} is an animation; save each frame as a file of its own")
            yield image


@contextmanager
def _open_tiff(path: Path) -> Iterator[Image.Image | TiffPage]:
    """tifffile keeps deep samples and extra bands; Pillow knows the other colour spaces."""
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        if page.is_reduced or page.is_dng or path.suffix.lower() == ".cr2":
            raise InputError(f"{path} is a camera's raw file or a preview; export it as JPEG or TIFF")
        if any(other.shape == page.shape and not other.aspage().is_mask for other in tiff.pages[1:2]):
            raise InputError(f"{path} holds {len(tiff.pages)} pages; save each as a file of its own")
        check_size(path, *_stored_size(page))
        kinds = tifffile.PHOTOMETRIC
        if page.photometric in (kinds.MINISWHITE, kinds.MINISBLACK, kinds.RGB):
            yield page
            return
    with _open_pillow(path) as image:
        yield image


def _stored_size(source: Image.Image | TiffPage) -> tuple[int, int]:
    if isinstance(source, Image.Image):
        return source.height, source.width
    return source.imagelength, source.imagewidth


def _orientation(source: Image.Image | TiffPage) -> int:
    if not isinstance(source, Image.Image):
        value = source.tags.valueof("Orientation")
    elif source.format == "TIFF":
        return 1  # Pillow turns a TIFF as it loads it.
    else:
        # The PNG class's own method would decode every pixel to look for a tag behind them.
        value = Image.Image.getexif(source).get(ExifTags.Base.Orientation)
    return int(value) if value in range(1, 9) else 1


def _from_pillow(image: Image.Image, path: Path) -> Bitmap:
    kind = "JPEG" if image.format == "MPO" else str(image.format)
    if kind == "JPEG" and (pixels := _decode_jpeg(path, image.mode)) is not None:
        return Bitmap(pixels, kind)
    if kind == "PNG" and image.mode in ("RGB", "RGBA") and ";16" in str(getattr(image, "tile", "")):
        import imagecodecs  # Pillow would keep only the high byte.

        return from_array(imagecodecs.png_decode(path.read_bytes()), kind)
    if kind == "JPEG2000" and image.mode in ("RGB", "RGBA"):
        import imagecodecs  # Pillow would keep only 8 bits, and fails on bands that have no names.

        return from_array(imagecodecs.jpeg2k_decode(path.read_bytes()), kind)
    if image.mode == "P":
        indices = _to_array(image)
        palette = np.zeros((256, 3), np.uint8)
        colours = np.array(image.getpalette() or [], np.uint8).reshape(-1, 3)
        palette[: len(colours)] = colours
        alpha = _to_array(image.convert("RGBA"))[..., 3] if image.has_transparency_data else None
        return Bitmap(indices[..., None], kind, alpha, palette)
    if image.mode == "1":
        image = image.convert("L")
    elif image.mode not in ("L", "LA", "RGB", "RGBA", "F") and not image.mode.startswith("I"):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    return from_array(_to_array(image), kind)


def _decode_jpeg(path: Path, mode: str) -> NDArray[np.uint8] | None:
    """Twice as fast as Pillow, which also paints over lost data without a word. None leaves it to Pillow."""
    # Some cameras leave out the end marker, and a download that stops can leave zeros.
    data = path.read_bytes().rstrip(b"\0") + b"\xff\xd9"
    try:
        pixels = simplejpeg.decode_jpeg(data, "GRAY" if mode == "L" else "RGB", strict=True)
    except ValueError as error:
        if any(words in str(error).lower() for words in _LOST_DATA):
            raise
        return None
    return np.asarray(pixels) if mode in ("L", "RGB") else None


def _to_array(image: Image.Image) -> NDArray[Any]:
    """Copy by strips that stay in the cache; `np.asarray` holds two more copies of the whole."""
    image.load()
    width, height = image.size
    rows = max(1, 2**16 // width)
    like = np.asarray(image.crop((0, 0, 1, 1)))
    pixels = np.empty((height, width, *like.shape[2:]), like.dtype.newbyteorder("="))
    for top in range(0, height, rows):
        pixels[top : top + rows] = np.asarray(image.crop((0, top, width, min(top + rows, height))))
    return pixels


def _from_tiff(page: TiffPage) -> Bitmap:
    import tifffile

    ends = np.add(page.dataoffsets, page.databytecounts)
    if ends.max() > page.parent.filehandle.size:
        raise EOFError("its pixels run past the end of the file")
    pixels = page.asarray(maxworkers=1)
    if page.axes.startswith("S"):
        pixels = np.moveaxis(pixels, 0, -1)
    if page.bitspersample < 8:
        pixels = pixels.astype(np.uint8) * np.uint8(255 // (2**page.bitspersample - 1))
    if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
        pixels = (2 ** max(page.bitspersample, 8) - 1 if pixels.dtype.kind == "u" else pixels.max()) - pixels
    # An extra band of kind 0 is data, such as near infrared; kinds 1 and 2 are opacity.
    return from_array(pixels, "TIFF", has_alpha=any(page.extrasamples[-1:]))


def from_array(pixels: NDArray[Any], kind: str, *, has_alpha: bool = True) -> Bitmap:
    """Take the first band or the first three for the colours, and the last of any others for opacity."""
    pixels = np.atleast_3d(pixels)
    colours = 3 if pixels.shape[2] >= 3 else 1
    alpha = pixels[..., -1] if has_alpha and pixels.shape[2] > colours else None
    return Bitmap(pixels[..., :colours], kind, alpha)
