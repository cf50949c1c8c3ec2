"""A video as a stream of upright frames with their true times."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from numpy.typing import NDArray

from crackkeras.errors import InputError
from crackkeras.media.decoding import upright

if TYPE_CHECKING:
    from av import VideoFrame
    from av.container import InputContainer

# Plain containers only: playlists and the like would have FFmpeg open other files and addresses.
_CONTAINERS = "mov,mp4,avi,matroska,webm,mpegts,mpeg,asf"
_COMB_BLOCK = 48
# The EXIF orientation for the signs of a display matrix's four entries that turn and mirror.
_ORIENTATIONS = {
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}


@dataclass(frozen=True)
class Frame:
    """One frame taken from a video.

    Attributes:
        number: Its place among all the video's frames, from 0.
        time_s: When it is shown, counted from the first frame.
        pixels: Upright uint8 `(H, W, 3)` RGB.
        share: About how much of the video lies before it, from 0 to 1.
        total: On the last frame taken from a sound video, how many were taken.
    """

    number: int
    time_s: float
    pixels: NDArray[np.uint8]
    share: float = 0
    total: int | None = None


def read_frames(path: Path, every_s: float, *, skip: Collection[int | None] = ()) -> Iterator[Frame]:
    """The first frame of each interval of `every_s` seconds, or every frame for 0, but for those in `skip`.

    Raises:
        InputError: The video is unreadable or damaged. The frames before the damage come first.
    """
    try:
        import av
    except ImportError as error:
        raise InputError(f"{path} is a video; run: pip install 'crackkeras[video]'") from error
    held, taken = None, 0
    options: dict[str, Any] = {"container_options": {"format_whitelist": _CONTAINERS}}
    # Before PyAV 19, a title that is not UTF-8 stopped the reading.
    if int(av.__version__.partition(".")[0]) < 19:
        options["metadata_errors"] = "ignore"
    try:
        with av.open(str(path.absolute()), **options) as container:
            for number, time, share, frame in _chosen(container, Fraction(str(every_s))):
                # Each frame is held back until the next shows that it was not the last.
                if held:
                    yield held
                taken += 1
                held = (
                    None
                    if number in skip
                    else Frame(number, round(float(time), 6), _to_rgb(frame, container), share)
                )
    except (av.FFmpegError, OSError, EOFError) as error:
        if held:
            yield held
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path} is damaged or cut short ({cause}); copy it again") from error
    if held:
        yield replace(held, total=taken)


def _chosen(
    container: InputContainer, every_s: Fraction
) -> Iterator[tuple[int, Fraction, float, VideoFrame]]:
    if not container.streams.video:
        raise EOFError("it holds no pictures")
    stream = container.streams.video[0]
    stream.codec_context.thread_type = "AUTO"
    tick = stream.time_base or Fraction(1)
    period = 1 / (stream.average_rate or stream.guessed_rate or Fraction(25))
    promised = _promised_s(container)
    start, time, due, shown = None, -period, Fraction(0), period
    for number, frame in enumerate(_decoded(container)):
        # AVI keeps no times of showing, and FFmpeg's stand-ins can run out of order.
        ticks = frame.dts if container.format.name == "avi" else frame.pts
        if ticks is None:
            time += shown
        else:
            start = ticks if start is None else start
            time = (ticks - start) * tick
        shown = (frame.duration or 0) * tick or period
        if not every_s or time >= due:
            due = (time // every_s + 1) * every_s if every_s else due
            yield number, time, min(float(time) / promised, 1) if promised else 0, frame
    if time < 0:
        raise EOFError("it holds no frames")
    if time + shown < promised - 1:
        raise EOFError(f"it ends at {float(time + shown):.1f} s of {promised:.1f} s")


def _decoded(container: InputContainer) -> Iterator[VideoFrame]:
    for packet in container.demux(container.streams.video[0]):
        if packet.is_corrupt:
            raise EOFError("part of a frame is missing")
        yield from packet.decode()


def _promised_s(container: InputContainer) -> float:
    """How long the header says that the pictures last, or 0. The sound may last longer."""
    stream = container.streams.video[0]
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if clock := stream.metadata.get(
        "DURATION"
    ):  # Matroska's way, which counts from 0 and not the first frame.
        start = float((stream.start_time or 0) * (stream.time_base or 0))
        return sum(float(part) * 60**power for power, part in enumerate(reversed(clock.split(":")))) - start
    return 0


def _to_rgb(frame: VideoFrame, container: InputContainer) -> NDArray[np.uint8]:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    signs = () if matrix is None else np.sign(np.frombuffer(matrix, np.int32)[[0, 1, 3, 4]]).tolist()
    # Camcorders store oblong pixels, which would make lengths depend on their direction.
    width = round(frame.width * (container.streams.video[0].sample_aspect_ratio or 1))
    pixels = np.asarray(frame.to_ndarray(format="rgb24", width=width), np.uint8)
    if _is_combed(pixels, flagged=frame.interlaced_frame):
        pixels = _from_one_field(pixels)
    return upright(pixels, _ORIENTATIONS.get(tuple(signs), 1))


def _is_combed(pixels: NDArray[np.uint8], *, flagged: bool) -> bool:
    """Whether the odd and even rows show different moments, so that each crack shows twice.

    Rows then differ more from their neighbours than from the next but one. The file's flag alone cannot tell:
    converting loses it, and cameras set it on progressive and still pictures, which should keep every row.
    """
    if min(pixels.shape[:2]) < _COMB_BLOCK:
        return False
    green = np.ascontiguousarray(pixels[:, ::2, 1])
    blocks = (pixels.shape[1] // _COMB_BLOCK, pixels.shape[0] // _COMB_BLOCK) if flagged else (1, 1)
    near, far = (
        cv2.resize(cv2.absdiff(green[:-2], other).astype(np.float32), blocks, interpolation=cv2.INTER_AREA)
        for other in (green[1:-1], green[2:])
    )
    return bool((near > 1.15 * far + 0.25).any())


def _from_one_field(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Keep the even rows, and put their means between them."""
    even, whole = pixels[::2], pixels.copy()
    below = np.concatenate([even[1:], even[-1:]])
    whole[1::2] = cv2.addWeighted(even, 0.5, below, 0.5, 0)[: len(pixels) // 2]
    return whole
