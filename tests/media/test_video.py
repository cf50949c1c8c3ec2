import sys
from fractions import Fraction

import av
import numpy as np
import pytest

from crackkeras.errors import InputError
from crackkeras.media.video import read_frames


def greys(count):
    return [np.full((48, 64, 3), 5 * number, np.uint8) for number in range(count)]


@pytest.mark.parametrize("name", ["a.mp4", "a.mov", "a.mkv", "a.avi", "a.mts", "Süd 100%.MP4"])
def test_one_frame_is_taken_from_each_interval(tmp_path, write_video, name):
    frames = list(read_frames(write_video(tmp_path / name, greys(35)), 1))
    assert [(f.number, f.time_s, f.total) for f in frames] == [
        (0, 0, None),
        (10, 1, None),
        (20, 2, None),
        (30, 3, 4),
    ]
    assert [frame.pixels.mean() for frame in frames] == pytest.approx([0, 50, 100, 150], abs=2)


def test_times_are_true_when_the_rate_varies(tmp_path, write_video):
    times = [5, 5.1, 5.2, 7.5, 7.6, 8.3]
    path = write_video(tmp_path / "a.mkv", greys(6), times=times)
    assert [frame.time_s for frame in read_frames(path, 0)] == [0, 0.1, 0.2, 2.5, 2.6, 3.3]
    assert [frame.number for frame in read_frames(path, 1)] == [0, 3, 5]
    assert [(frame.number, frame.total) for frame in read_frames(path, 1, skip={0})] == [(3, None), (5, 3)]


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_frames_are_upright(tmp_path, write_video, turns, mirrored):
    stored = np.zeros((48, 64, 3), np.uint8)
    stored[:16, :32] = (200, 40, 40)
    path = write_video(
        tmp_path / "a.mp4", [stored], adjust=lambda s: s.set_display_rotation(90 * turns, hflip=mirrored)
    )
    expected = np.rot90(stored, turns)[:, :: -1 if mirrored else 1]
    assert np.abs(next(read_frames(path, 1)).pixels.astype(int) - expected).mean() < 3


def test_oblong_pixels_are_made_square(tmp_path, write_video):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    assert next(read_frames(write_video(tmp_path / "a.mp4", greys(1), adjust=widen), 1)).pixels.shape == (
        48,
        96,
        3,
    )


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_video_cut_short_gives_its_good_frames_and_then_fails(tmp_path, write_video, name):
    noise = np.random.default_rng(0).integers(0, 255, (60, 48, 64, 3), np.uint8)
    path = write_video(tmp_path / name, noise)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    frames = []
    with pytest.raises(InputError, match=f"{name} is damaged or cut short"):
        frames.extend(read_frames(path, 1))
    assert len(frames) >= 2 and not any(frame.total for frame in frames)


def test_a_list_of_other_files_is_no_video(tmp_path, write_video):
    write_video(tmp_path / "real.mp4", greys(2))
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile real.mp4\n")
    with av.open(str(tmp_path / "list.mp4")) as followed:
        assert followed.streams.video
    with pytest.raises(InputError, match=r"list\.mp4"):
        list(read_frames(tmp_path / "list.mp4", 1))


def test_without_the_extra_it_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(InputError, match=r"crackkeras\[video\]"):
        list(read_frames(tmp_path / "a.mp4", 1))


def test_a_title_that_is_not_utf8_does_not_stop_the_reading(tmp_path, write_video):
    path = write_video(
        tmp_path / "a.mkv", greys(3), adjust=lambda stream: stream.metadata.update(title="Br#cke")
    )
    path.write_bytes(path.read_bytes().replace(b"Br#cke", "Brücke".encode("latin-1")))
    assert len(list(read_frames(path, 0))) == 3


@pytest.mark.parametrize("flagged", [True, False])
@pytest.mark.parametrize("moved_px", [0, 12])
def test_interlaced_frames_show_a_crack_once_and_still_ones_keep_every_row(
    tmp_path, write_video, concrete, moved_px, flagged
):
    def interlace(stream):
        stream.cctx.options |= {"flags": "+ildct+ilme", "x264-params": "tff=1"} if flagged else {}

    wall = concrete(192, 256)
    wall[:, 100:104] = wall[51] = 30
    woven = wall.copy()
    woven[1::2] = np.roll(wall, moved_px, axis=1)[1::2]
    pixels = next(read_frames(write_video(tmp_path / "a.mts", [woven] * 3, adjust=interlace), 1)).pixels
    assert np.flatnonzero(pixels[60:].mean(axis=(0, 2)) < 120).tolist() == [100, 101, 102, 103]
    if not moved_px:
        assert np.abs(pixels.astype(int) - wall).mean() < 3 and pixels[51].mean() < 40
