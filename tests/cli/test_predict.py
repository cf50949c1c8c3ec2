import json
import random
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image

from crackkeras import bars
from crackkeras.cli import main

COMMAND = [sys.executable, "-c", "from crackkeras.cli import main; main()", "predict"]
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


@pytest.fixture
def predict(dark_bundle, tmp_path, capsys):
    def predict(*arguments):
        with pytest.raises(SystemExit) as end:
            main(
                ["predict", "--out", str(tmp_path / "out"), "--model", str(dark_bundle), *map(str, arguments)]
            )
        said = capsys.readouterr()
        assert not said.out
        return end.value.code, said.err

    return predict


@pytest.fixture(scope="module")
def survey(tmp_path_factory, draw_wall):
    folder = tmp_path_factory.mktemp("survey")
    for number in range(200):
        Image.fromarray(draw_wall(200, 300, top=number // 2 + 5)).save(folder / f"{number}.jpg")
    return folder


def contents(out):
    return {path.relative_to(out): path.read_bytes() for path in out.rglob("*") if path.is_file()}


def done_in(out):
    return (out / "results.jsonl").read_bytes().count(b"\n") if (out / "results.jsonl").exists() else 0


def wait_for(count, out, process):
    while done_in(out) < count and process.poll() is None:
        time.sleep(0.001)


def test_a_bad_file_fails_alone_and_the_rest_is_measured(predict, tmp_path, draw_wall):
    Image.fromarray(draw_wall()).save(tmp_path / "wall.png")
    (tmp_path / "bad.jpg").write_text("<html>")
    (tmp_path / "raw.NEF").touch()
    status, said = predict(tmp_path, "--mm-per-px", "0.5", "--severity", "1,5", "--road-direction", "90")
    assert status == 1 and all(words in said for words in ("bad.jpg is not a", "1 .nef", "1 done, 1 failed"))
    bad, wall = map(json.loads, (tmp_path / "out/results.jsonl").read_bytes().splitlines())
    assert (bad["status"], bad["cracks"], wall["status"], wall["frame"]) == ("failed", None, "ok", None)
    (crack,) = wall["cracks"]
    assert crack["mean_width_mm"] == pytest.approx(3.5, rel=0.03)
    assert (crack["severity"], crack["kind"], crack["width_source"]) == ("1 to 5 mm", "transverse", "photo")
    mask = np.asarray(Image.open(tmp_path / "out" / wall["mask"]))
    assert (mask.shape, np.unique(mask).tolist()) == ((96, 128), [0, 255])
    written = {path.name for path in (tmp_path / "out").glob("*.*")} - {".lock"}
    assert written == {"results.jsonl", "run.json", "images.csv", "cracks.csv", "report.html"}


def test_a_changed_row_of_the_scales_redoes_its_photo(predict, survey, tmp_path):
    for second, summary in ((3, "2 done."), (2, "1 done, 1 done before.")):
        (tmp_path / "scales.csv").write_text(f"image,mm_per_px\n0.jpg,1\n1.jpg,{second}\n")
        status, said = predict(survey / "0.jpg", survey / "1.jpg", "--scales", tmp_path / "scales.csv")
        assert status == 0 and said.startswith(summary)
    assert done_in(tmp_path / "out") == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.jpg"], "missing.jpg does not exist"),
        (["--model", "nothing"], "nothing is not a model"),
        (["--every", "-1"], "the interval is -1"),
        (["--threads", "0"], "threads is 0"),
        (["--mm-per-px", "0"], "--mm-per-px is 0"),
    ],
)
def test_a_mistake_gets_one_line_and_no_folder(predict, survey, tmp_path, arguments, cause):
    status, said = predict(survey, *arguments)
    assert (status, said.count("\n")) == (2, 1) and cause in said
    assert not (tmp_path / "out").exists()


def test_an_empty_folder_is_a_mistake(predict, tmp_path):
    status, said = predict(tmp_path)
    assert status == 2 and "holds no photo" in said


def test_a_log_gets_the_time_left(predict, survey, monkeypatch):
    monkeypatch.setattr(bars, "LINE_EVERY_S", 0)
    assert "2/2 (100%), 0:00:00 left" in predict(survey / "0.jpg", survey / "1.jpg", "--masks-only")[1]


def test_masks_alone_import_nothing_slow(survey, dark_bundle, tmp_path):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], survey / "0.jpg", "--masks-only"]
    said = subprocess.run(
        [*command, "--out", tmp_path, "--model", dark_bundle], capture_output=True, text=True, check=True
    )
    imported = {line.split("|")[-1].strip() for line in said.stderr.splitlines()}
    slow = {
        "keras",
        "tensorflow",
        "scipy",
        "skimage",
        "sklearn",
        "matplotlib",
        "rasterio",
        "av",
        "distributed",
    }
    assert "onnxruntime" in imported and not imported & slow


@posix_only
def test_ctrl_c_stops_cleanly(survey, dark_bundle, tmp_path):
    process = subprocess.Popen(
        [*COMMAND, survey, "--out", tmp_path, "--model", dark_bundle],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job ignores it.
    )
    wait_for(3, tmp_path, process)
    process.send_signal(signal.SIGINT)
    assert process.communicate()[1].startswith("Stopped.") and process.returncode == 130
    assert done_in(tmp_path) < 200 and not list(tmp_path.rglob("*.partial"))


@posix_only
def test_a_disk_that_fills_mid_line_loses_nothing(survey, dark_bundle, tmp_path, predict):
    import resource

    command = [*COMMAND, survey, "--masks-only", "--model", dark_bundle, "--out", tmp_path / "out"]
    full = subprocess.run(
        command,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000,) * 2),
    )
    assert (full.returncode, full.stderr.count("\n")) == (
        1,
        1,
    ) and "run the same command again" in full.stderr
    assert (
        predict(survey, "--masks-only")[0]
        == predict(survey, "--masks-only", "--out", tmp_path / "whole")[0]
        == 0
    )
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")


@pytest.mark.slow
def test_twenty_kills_change_nothing(survey, dark_bundle, tmp_path):
    broken, whole, chance = tmp_path / "a/out", tmp_path / "b/out", random.Random(0)
    command = [*COMMAND, survey, "--model", dark_bundle, "--mm-per-px", "0.2", "--out"]
    for count in [*sorted(chance.sample(range(190), 19)), 200]:
        process = subprocess.Popen([*command, broken])
        # Some kills come while it is starting, and the last while it writes the tables.
        wait_for(count if count % 5 or count == 200 else 0, broken, process)
        time.sleep(chance.uniform(0, 0.01 if done_in(broken) >= count else 0.6))
        process.kill()
        process.wait()
    for out in (broken, whole):
        subprocess.run([*command, out], check=True)
    assert contents(broken) == contents(whole)
