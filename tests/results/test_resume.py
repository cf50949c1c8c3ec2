import errno
import json
import os
import shutil
from functools import partial

import pytest
from PIL import Image

from crackkeras.errors import InputError
from crackkeras.results import journal
from crackkeras.results.records import Run
from crackkeras.survey import saving
from crackkeras.survey.predict import predict as predict_with
from crackkeras.survey.runner import Summary


@pytest.fixture
def predict(dark_bundle):
    return partial(predict_with, model=dark_bundle, masks_only=True)


@pytest.fixture
def save(draw_wall):
    def save(path, top):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(draw_wall(top=top)).save(path)

    return save


@pytest.fixture
def photos(tmp_path, save):
    for top, name in enumerate(["a.bmp", "b.png", "deck/a.png", "pier.bmp", "pier.png"]):
        save(tmp_path / "photos" / name, top)
    return tmp_path / "photos"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def records(out):
    return {
        record["image"]: record
        for record in map(json.loads, (out / "results.jsonl").read_bytes().splitlines())
    }


def contents(out):
    return {path.relative_to(out): path.read_bytes() for path in out.rglob("*") if path.is_file()}


def top_of(out, image):
    return Image.open(out / records(out)[image]["mask"]).crop((60, 0, 61, 96)).getbbox()[1]


def test_done_is_skipped_failed_is_retried_and_changed_is_redone(predict, photos, out, save):
    (photos / "c.png").write_bytes(b"")
    assert predict([photos], out) == Summary(done=5, failed=1, skipped=0, others=0)
    assert [records(out)["c.png"][key] for key in ("status", "mask", "cracks")] == ["failed", None, None]
    untouched, before = (out / "masks/b.png").stat().st_mtime_ns, (photos / "a.bmp").stat()
    save(photos / "c.png", 20)
    save(photos / "a.bmp", 30)
    os.utime(photos / "a.bmp", ns=(before.st_atime_ns, before.st_mtime_ns))
    (out / "masks/deck/a.png").unlink()
    (out / "masks/pier.bmp.png").write_bytes(b"")
    assert predict([photos], out) == Summary(done=4, failed=0, skipped=2, others=0)
    assert [top_of(out, name) for name in records(out)] == [30, 1, 20, 2, 3, 4]
    assert (out / "masks/b.png").stat().st_mtime_ns == untouched


def test_a_photo_that_goes_bad_loses_its_old_mask_and_a_bad_one_removed_is_forgotten(predict, photos, out):
    predict([photos], out)
    (photos / "b.png").write_bytes(b"damaged")
    assert predict([photos], out).failed == 1 and not (out / "masks/b.png").exists()
    (photos / "b.png").unlink()
    assert predict([photos], out).failed == 0 and "b.png" not in records(out)


@pytest.mark.parametrize("stop", range(1, 12, 2))
def test_a_run_stopped_anywhere_ends_as_an_unbroken_one(
    predict, photos, out, save, write_video, draw_wall, stop, monkeypatch
):
    save(photos.parent / "more/b.png", 9)
    write_video(photos / "clip.mp4", [draw_wall(top=top) for top in range(50)])
    inputs = [photos, photos.parent / "more"]
    assert predict(inputs, out.with_name("whole")).done == 11

    def append_or_stop(out, record, append=journal.append):
        append(out, record)
        if (out / "results.jsonl").read_bytes().count(b"\n") == stop:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(journal, "append", append_or_stop)
        predict(inputs, out)
    (out / "results.jsonl").write_bytes((out / "results.jsonl").read_bytes()[:-20])
    (out / "masks/.left.partial").write_bytes(b"half")
    assert predict(inputs, out).done == 11 - stop + 1
    assert contents(out) == contents(out.with_name("whole"))
    assert predict(inputs, out) == Summary(done=0, failed=0, skipped=7, others=0)


def test_a_full_disk_stops_the_run_and_the_next_finishes(predict, photos, out, monkeypatch):
    def write_mask(path, crack, real=saving.write_mask):
        if "pier" in path.name:
            raise OSError(errno.ENOSPC, "No space left on device")
        real(path, crack)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(saving, "write_mask", write_mask)
        predict([photos], out)
    predict([photos], out)
    predict([photos], out.with_name("whole"))
    assert contents(out) == contents(out.with_name("whole"))


def test_no_two_inputs_share_a_name_or_a_mask(predict, photos, out, save):
    save(photos / "B.bmp", 10)
    save(photos / "pier.png.bmp", 11)
    save(photos.parent / "more/a.bmp", 12)
    predict([photos, photos.parent / "more/a.bmp", photos / "b.png", photos], out)
    expected = {"photos/a.bmp": 0, "b.png": 1, "deck/a.png": 2, "pier.bmp": 3, "pier.png": 4}
    expected |= {"B.bmp": 10, "pier.png.bmp": 11, "more/a.bmp": 12}
    assert {name: top_of(out, name) for name in records(out)} == expected
    assert len({record["mask"].lower() for record in records(out).values()}) == 8


def test_a_second_card_s_photo_of_the_same_name_replaces_nothing(predict, tmp_path, out, save):
    save(tmp_path / "card1/IMG_1.png", 5)
    predict([tmp_path / "card1"], out)
    shutil.rmtree(tmp_path / "card1")
    save(tmp_path / "card2/IMG_1.png", 6)
    assert predict([tmp_path / "card2"], out) == Summary(done=1, failed=0, skipped=0, others=1)
    assert {name: top_of(out, name) for name in records(out)} == {"IMG_1.png": 5, "card2/IMG_1.png": 6}


def test_moved_and_renamed_photos_count_once(predict, photos, out):
    predict([photos], out)
    moved = photos.rename(photos.with_name("archive"))
    (moved / "b.png").rename(moved / "north.png")
    assert predict([moved], out) == Summary(done=1, failed=0, skipped=4, others=0)
    assert len(records(out)) == len(list((out / "masks").rglob("*.png"))) == 5


def test_another_model_or_setting_is_refused_and_nothing_changes(predict, photos, out, make_bundle, tmp_path):
    predict([photos], out)
    before = contents(out)
    for change, cause in (
        ({"threshold": 0.7}, "threshold was 0.5, now 0.7"),
        ({"masks_only": False}, "masks_only was True"),
        ({"model": make_bundle(tmp_path / "other", level=90)}, "checksum"),
        ({"model": make_bundle(tmp_path / "tiles", size=512)}, "feeding"),
    ):
        with pytest.raises(InputError, match=cause):
            predict([photos], out, **change)
    assert contents(out) == before
    (out / "run.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match="format 2"):
        predict([photos], out)


def test_someone_s_own_masks_are_not_overwritten(predict, photos, out, save):
    save(out / "masks/b.png", 50)
    with pytest.raises(InputError, match="masks is already there"):
        predict([photos], out)


def test_two_runs_cannot_write_one_folder(predict, photos, out):
    with journal.claim(out, Run(model=None, settings={})), pytest.raises(InputError, match="another run"):
        predict([photos], out)
    assert predict([photos], out).done == 5


def test_output_inside_the_input_is_not_read(predict, photos):
    for out in (photos / "first", photos / "first", photos / "deck/second", photos, photos):
        predict([photos], out, masks_only=False)
        assert len(records(out)) == 5


def test_a_video_gives_a_record_and_a_mask_for_each_frame_taken(
    predict, tmp_path, out, write_video, draw_wall
):
    write_video(tmp_path / "clip.mp4", [draw_wall(top=top + 10) for top in range(12)])
    predict([tmp_path / "clip.mp4"], out, every_s=0.5, masks_only=False)
    lines = [json.loads(line) for line in (out / "results.jsonl").read_bytes().splitlines()]
    assert [(line["frame"], line["time_s"], len(line["cracks"])) for line in lines] == [
        (0, 0, 1),
        (5, 0.5, 1),
        (10, 1, 1),
    ]
    assert [Image.open(out / line["mask"]).getbbox()[1] for line in lines] == [10, 15, 20]
    write_video(tmp_path / "clip.mp4", [draw_wall()] * 3)
    predict([tmp_path / "clip.mp4"], out, every_s=0.5, masks_only=False)
    assert [path.name for path in (out / "masks/clip.mp4").iterdir()] == ["000000.png"]
