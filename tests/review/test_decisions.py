import json
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import Image

import crackkeras
from crackkeras import InputError, evaluate, open_survey
from crackkeras.data.sampling.pool import decode_all
from crackkeras.inference.card import Feeding
from crackkeras.measuring.settings import Measuring
from crackkeras.results.corrections import load_dataset
from crackkeras.survey.measure import measure

NAME = "pier/2.png"


def record_of(out, name=NAME):
    return next(record for record in open_survey(out).records() if record.image == name)


def lengths(out, name=NAME):
    return {crack["number"]: crack["length_px"] for crack in record_of(out, name).cracks}


def near(expected):
    return pytest.approx(expected, abs=10)


def test_verdicts_reach_the_tables_and_numbers_stay(out, rows):
    survey, before = open_survey(out), rows(out / "cracks.csv", NAME)
    found = (out / "results.jsonl").read_bytes()
    shutil.rmtree(out.parent / "photos")
    survey.reject(NAME, 1)
    survey.accept(NAME, 3)
    survey.note(NAME, 2, "=damp")
    survey.write_report()
    short, joint = rows(out / "cracks.csv", NAME)
    assert short == before[1] | {"note": "'=damp"}
    assert (joint["number"], joint["doubt"], joint["review"]) == ("3", "", "accepted")
    (row,) = rows(out / "images.csv", NAME)
    assert (row["cracks"], row["doubtful"], row["rejected"]) == ("2", "0", "1")
    assert float(row["length_mm"]) == pytest.approx(float(short["length_mm"]) + 54, abs=0.3)
    assert len(rows(out / "cracks.csv", "pier/10.png")) == 2
    assert (out / "results.jsonl").read_bytes() == found


def test_undo_takes_back_the_latest_or_the_one_given(out):
    survey = open_survey(out)
    first = survey.reject(NAME, 1)
    survey.reject(NAME, 2)
    survey.accept(NAME, 3)
    survey.undo()
    survey.undo(first)
    assert list(lengths(out)) == [1]
    with pytest.raises(InputError, match="no such decision"):
        survey.undo(first)


def test_a_cut_parts_a_crack_and_is_not_bridged(out, wall):
    open_survey(out).cut(NAME, wall.on("long", 340, 400))
    shutil.rmtree(out.parent / "photos")
    assert lengths(out) == {
        1: near(wall.length("long", 16, 340)),
        2: near(wall.length("short", 98, 302)),
        4: near(wall.length("long", 400, 584)),
    }
    first = record_of(out).cracks[0]
    assert (first["review"], first["severity"]) == ("edited", "over 0.7 mm")
    assert first["length_mm"] == pytest.approx(first["length_px"] / 10, abs=0.01)


def test_a_cut_in_a_loop_and_a_branch_cut_off_leave_one_crack(tmp_path, run_on):
    picture = np.full((300, 400, 3), 180, np.uint8)
    cv2.circle(picture, (150, 150), 100, (30,) * 3, 4)
    cv2.line(picture, (250, 150), (340, 150), (30,) * 3, 4)
    Image.fromarray(picture).save(tmp_path / "ring.png")
    survey = open_survey(out := run_on(tmp_path / "ring.png", tmp_path / "run"))
    survey.cut("ring.png", [(253, 150), (345, 150)])
    assert lengths(out, "ring.png") == {1: near(200 * np.pi)}
    survey.cut("ring.png", [(53, 125), (53, 175)])
    assert lengths(out, "ring.png") == {1: near(200 * np.pi - 50)}


def test_an_excluded_region_takes_all_that_is_in_it(out, wall):
    open_survey(out).exclude(NAME, [(-50, -50), (320, 400)])
    assert lengths(out) == {1: near(wall.length("long", 320, 584))}
    assert [mark["length_px"] for mark in record_of(out).doubtful] == [near(250)]


def test_an_added_crack_follows_the_dark_path_and_counts_once(out, wall):
    survey = open_survey(out)
    line = np.array(survey.add(NAME, np.add(wall.on("pale", 200, 400), (0, 3))).lines[0])
    assert np.abs(line - wall.on("pale", *line[:, 0])).max() < 2.5
    survey.add(NAME, wall.on("pale", 350, 500))
    *_, added = record_of(out).cracks
    assert (added["number"], added["review"]) == (4, "added")
    assert added["length_px"] == near(wall.length("pale", 200, 500))
    assert added["mean_width_px"] == pytest.approx(record_of(out).cracks[1]["mean_width_px"], abs=0.7)


def test_a_ruler_gives_one_photo_its_scale_and_a_gauge_sets_a_class(out):
    survey, before = open_survey(out), record_of(out).cracks
    survey.reject(NAME, 2)
    survey.set_scale(NAME, [(100, 20), (400, 20)], 15)
    (crack,) = record_of(out).cracks
    assert crack["length_mm"] == pytest.approx(before[0]["length_mm"] / 2, rel=0.005)
    assert (crack["severity"], record_of(out).scale["source"]) == ("0.3 to 0.7 mm", "ruler")
    assert record_of(out, "pier/10.png").scale["mm_per_px"] == 0.1
    survey.gauge(NAME, 1, 0.25)
    (crack,) = record_of(out).cracks
    assert (crack["gauge_width_mm"], crack["severity"]) == (0.25, "up to 0.3 mm")


def test_decisions_outlast_a_rerun_that_numbers_cracks_anew(out, run_on, wall):
    open_survey(out).reject(NAME, 2)
    open_survey(out).accept(NAME, 3)
    run_on(out.parent / "photos", out)
    assert list(lengths(out)) == [1, 3]
    # Another model might find more, and join the rejected mark to something else.
    mask = cv2.imread(str(out / "masks/pier/2.png"), 0)
    cv2.polylines(mask, [np.rint(wall.on("pale", *range(200, 501))).astype(int)], False, 255, 4)
    cv2.line(mask, np.rint(wall.on("short", 300)[0]).astype(int).tolist(), (400, 130), 255, 4)
    cv2.imwrite(str(out / "masks/pier/2.png"), mask)
    measure(out, again := out.with_name("again"), measuring=Measuring(mm_per_px=0.2))
    expected = [104, wall.length("pale", 198, 502), 540, wall.length("long", 16, 584)]
    assert sorted(lengths(again).values()) == near(expected)
    assert record_of(again).cracks[0]["length_mm"] == pytest.approx(expected[-1] / 5, abs=2)
    open_survey(out).reject("pier/10.png", 1)
    measure(out, again, measuring=Measuring(mm_per_px=0.2))
    text = (again / "report.html").read_text("utf-8")
    assert "The model sorting" in text and "Changed in review: 1 crack rejected." in text


def test_an_accepted_crack_that_a_later_run_misses_stays(out, wall):
    open_survey(out).accept(NAME, 2)
    open_survey(out).check(NAME)
    mask = cv2.imread(str(out / "masks/pier/2.png"), 0)
    mask[120:180] = 0
    cv2.imwrite(str(out / "masks/pier/2.png"), mask)
    measure(out, again := out.with_name("again"))
    assert min(lengths(again).values()) == near(wall.length("short", 98, 302))
    assert "confirmed 1 of the 6 cracks, and looked over 0" in (again / "report.html").read_text("utf-8")


def test_decisions_follow_the_picture_and_not_its_name(out, run_on, wall):
    survey, photos = open_survey(out), out.parent / "photos"
    for name in (NAME, "pier/10.png", "deck/a.jpg"):
        survey.reject(name, 1)
    Image.fromarray(wall.draw(seed=9)).save(photos / NAME)
    (photos / "pier/10.png").rename(photos / "pier/renamed.png")
    with (photos / "deck/a.jpg").open("ab") as file:
        file.write(b"a tag")
    run_on(photos, out)
    assert [list(lengths(out, name)) for name in (NAME, "pier/renamed.png", "deck/a.jpg")] == [
        [1, 2],
        [2],
        [2],
    ]
    assert "Not applied: 1 decision " in (out / "report.html").read_text("utf-8")


def test_copies_of_a_photo_share_its_decisions(out, run_on):
    open_survey(out).reject(NAME, 1)
    shutil.copy(out.parent / "photos" / NAME, out.parent / "photos" / "a copy.png")
    survey = open_survey(run_on(out.parent / "photos", out))
    survey.accept(NAME, 3)
    assert record_of(out).copy_of == "a copy.png"
    assert list(lengths(out)) == list(lengths(out, "a copy.png")) == [2, 3]


def test_a_torn_line_and_other_writers_lose_nothing(out):
    open_survey(out).reject(NAME, 1)
    with (out / "decisions.jsonl").open("ab") as file:
        file.write(b'{"format": 1, "id": "ab')
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: open_survey(out).note(NAME, None, str(number)), range(12)))
    assert sorted(one.text for one in open_survey(out).decisions()) == sorted(["", *map(str, range(12))])
    assert list(lengths(out)) == [2]


def test_a_later_format_is_refused(out):
    open_survey(out).reject(NAME, 1)
    path = out / "decisions.jsonl"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 2}) + "\n")
    with pytest.raises(InputError, match="upgrade crackkeras"):
        open_survey(out)


@pytest.mark.parametrize(
    ("method", "arguments", "words"),
    [
        ("reject", ("2.png", 1), "such as 'pier/2.png'"),
        ("reject", (NAME, 9), "no crack 9"),
        ("accept", ("deck/torn.jpg", 1), "was not measured"),
        ("cut", (NAME, [(10, 200), (40, 200)]), "no crack at those points"),
        ("add", (NAME, [(10, 200), (14, 200)]), "too short"),
        ("exclude", (NAME, [(1, np.nan), (4, 5)]), "pairs of x, y"),
        ("set_scale", (NAME, [(1, 1), (2, 1)], 5), "more of the ruler"),
        ("gauge", (NAME, 1, -1), "above zero"),
    ],
)
def test_a_mistake_is_named_and_not_saved(out, method, arguments, words):
    with pytest.raises(InputError, match=words):
        getattr(open_survey(out), method)(*arguments)
    assert not open_survey(out).decisions()


def test_a_mosaic_keeps_its_place_and_its_scale(mosaic, wall):
    survey = open_survey(mosaic)
    survey.reject("deck.tif", 1)
    survey.add("deck.tif", wall.on("pale", 200, 500))
    survey.write_report()
    short, added = json.loads((mosaic / "cracks.geojson").read_bytes())["features"]
    assert (short["properties"]["number"], added["properties"]["severity"]) == (2, "moderate")
    assert added["properties"]["length_mm"] == pytest.approx(2 * wall.length("pale", 200, 500), abs=20)
    assert added["geometry"]["coordinates"][0][0] == pytest.approx([15, 45.15347], abs=2e-5)


def test_a_frame_of_a_video(tmp_path, run_on, wall, write_video):
    video = write_video(tmp_path / "drive.mp4", [np.full_like(wall.draw(), 180)] * 10 + [wall.draw()] * 2)
    survey = open_survey(run_on(video, tmp_path / "run"))
    with pytest.raises(InputError, match="with frame=0"):
        survey.reject("drive.mp4", 1)
    survey.add("drive.mp4", wall.on("pale", 200, 500), frame=10)
    assert list(survey.records())[1].cracks[-1]["length_px"] == near(wall.length("pale", 200, 500))


def test_a_run_of_the_first_release_can_be_reviewed(tmp_path, request):
    home = shutil.copytree(request.path.parents[1] / "released" / "survey", tmp_path / "old")
    survey = open_survey(home / "report")
    survey.gauge("cracked.jpg", 1, 2)
    assert next(survey.records()).cracks[0]["severity"] == "wide"
    survey.reject("cracked.jpg", 1)
    assert "1 crack rejected" in survey.write_report(send=tmp_path / "a.html").read_text("utf-8")


def test_reviewed_photos_are_labels_and_rejected_marks_are_alarms(out, wall):
    survey = open_survey(out)
    survey.reject(NAME, 2)
    with pytest.raises(InputError, match="has been confirmed"):
        load_dataset(out)
    survey.add(NAME, wall.on("pale", 200, 500))
    survey.exclude(NAME, [(0, 200), (100, 260)])
    survey.check("pier/10.png")
    checked, partly = pickle.loads(pickle.dumps(load_dataset(str(out)))).train
    places = [
        *(wall.on(name, 250)[0] for name in ("long", "short", "pale")),
        (300, 312),
        (50, 230),
        (500, 150),
    ]
    columns, lines = np.rint(places).astype(int).T
    assert partly.read_label()[lines, columns].tolist() == [255, 0, 1, 255, 255, 0]
    assert checked.read_label()[lines, columns].tolist() == [1, 1, 0, 255, 0, 0]
    none, alarms = (one.alarms for one in decode_all([checked, partly], Feeding("tiles", 128)))
    assert not len(none) and np.abs(alarms - wall.on("short", *alarms[:, 0])).max() < 3


def test_a_run_is_scored_against_its_review_and_not_its_own_masks(out, wall):
    survey = open_survey(out)
    survey.gauge(NAME, 1, 2)
    assert evaluate(out, out).counts.iou == 1
    survey.reject(NAME, 2)
    survey.add(NAME, wall.on("pale", 200, 500))
    survey.check(NAME)
    scores = evaluate(out, out)
    assert scores.counts == evaluate(out, load_dataset(out)).counts
    assert len(scores.images) == 1 and scores.counts.precision < 0.9 and scores.counts.recall < 0.9


@pytest.mark.slow
def test_training_takes_a_reviewed_run(out, wall, tmp_path, run_on, textured):
    for seed in range(4):  # Each on a surface of its own, or they would count as one scene.
        photo = np.roll(wall.draw(), 40 * seed, axis=1) * (textured(seed, 360, 600) / 400 + 0.65)
        Image.fromarray(photo.clip(0, 255).astype(np.uint8)).save(
            out.parent / "photos" / f"wall-{'abcd'[seed]}.png"
        )
    survey = open_survey(run_on(out.parent / "photos", out))
    for letter in "abcd":
        survey.reject(f"wall-{letter}.png", 2)
        survey.check(f"wall-{letter}.png")
    bundle = crackkeras.train(dataset=out, init="hairlinenet", minutes=0.02, out=tmp_path / "tuned")
    assert sum(bundle.card.data[0]["photos"].values()) == 4
