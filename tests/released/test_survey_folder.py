"""`survey/report` is what version 0.1.0 wrote for the drawn photos beside it."""

import csv
import json
import shutil
from pathlib import Path

import pytest

import crackkeras
from crackkeras.cli import main


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("survey"), tmp_path / "moved"))
    return Path("report")


def run(line):
    with pytest.raises(SystemExit) as stop:
        main(line.split())
    return stop.value.code


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_every_stored_field_is_read(folder):
    survey = crackkeras.open_survey(folder)
    assert (survey.run.model.name, survey.run.settings["mm_per_px"]) == ("hairlinenet", 0.1)
    stored = map(json.loads, (folder / "results.jsonl").read_bytes().splitlines())
    for record, line in zip(survey.records(), stored, strict=True):
        assert line.pop("error") is None or "torn.jpg is not a picture" in record.error
        assert {name: getattr(record, name) for name in line} == line


def test_its_tables_and_report_are_made_again_with_the_same_figures(folder):
    before = {name: rows(folder / name) for name in ("images.csv", "cracks.csv")}
    for name in (*before, "report.html"):
        (folder / name).unlink()
    assert run("report report") == 0
    for name, table in before.items():
        for old, new in zip(table, rows(folder / name), strict=True):
            old.pop("error", None)
            assert {column: new[column] for column in old} == old
    page = (folder / "report.html").read_text("utf-8")
    assert all(words in page for words in ("1 file failed", "11.6 mm", "0.60 mm", "details/cracked.svg"))


def test_its_masks_are_measured_again(folder):
    assert run("measure report --photos photos --out again --mm-per-px 0.2") == 1
    cracked, sound, torn = crackkeras.open_survey("again").records()
    assert cracked.cracks[0]["length_mm"] == pytest.approx(23.16, rel=0.03)
    assert (sound.cracks, torn.status) == ([], "failed")


def test_a_photo_that_is_not_the_mask_s_own_is_refused(folder):
    shutil.copy("photos/sound.jpg", "photos/cracked.jpg")
    assert run("measure report --photos photos --out again") == 1
    assert "is not the photo" in next(crackkeras.open_survey("again").records()).error


def test_a_field_of_the_wrong_type_is_named(folder, capsys):
    results = folder / "results.jsonl"
    results.write_text(results.read_text().replace('"width": 128', '"width": "wide"'))
    assert (
        run("report report") == 2
        and "line 1: Expected `int | null`, got `str` - at `$.width`" in capsys.readouterr().err
    )
    assert run("report photos") == 2 and "give the --out folder" in capsys.readouterr().err
