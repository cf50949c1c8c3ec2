"""`crackkeras.evaluate` on files and arrays as tools really write them."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import crackkeras
from crackkeras.data.dataset import Split
from crackkeras.errors import InputError
from crackkeras.evaluation.examples import score_examples, sweep_examples
from crackkeras.inference.card import read_card, write_card
from crackkeras.media.masks import read_mask, write_mask
from crackkeras.scoring.comparison import compare
from crackkeras.scoring.counts import Counts
from crackkeras.survey.predict import predict


def band(top, rows=8):
    crack = np.zeros((48, 64), bool)
    crack[top : top + rows] = True
    return crack


def white(crack):
    return np.uint8(crack) * 255


def palette(crack, colours):
    image = Image.fromarray(np.uint8(crack))
    image.putpalette(colours)
    return image


# Partly right, nothing found, and everything marked.
TRUTH, FOUND = [band(8), band(24), band(8)], [band(10), band(0, 0), band(0, 48)]
EXPECTED = Counts(tp=14 * 64, fp=42 * 64, fn=10 * 64, tn=78 * 64)


def soft(crack):
    return np.where(crack, np.linspace(0.6, 1, 64), np.linspace(0, 0.4, 64) ** 4).astype(np.float32)


@pytest.fixture
def truth(save, tmp_path):
    for number, crack in enumerate(TRUTH):
        save(f"truth/wall{number}.png", white(crack))
    return tmp_path / "truth"


@pytest.mark.parametrize(
    ("name", "encode", "graded"),
    [
        ("wall{}.png", white, False),
        ("wall{}_pred.png", np.uint8, False),
        ("WALL{}.jpg.PNG", np.asarray, False),
        ("wall{}_mask.bmp", lambda c: np.dstack([white(c)] * 3), False),
        ("wall{}.png", lambda c: palette(c, [0, 0, 0, 128, 0, 0]), False),
        ("wall{}.png", lambda c: np.dstack([white(c), 0 * white(c), 0 * white(c)]), False),
        ("wall{}.png", lambda c: np.uint8(c) * 38, False),
        ("wall{}.png", lambda c: white(~c), False),
        ("wall{}.npy", np.asarray, False),
        ("wall{}.tif", np.float32, False),
        ("wall{}.jpg", white, True),
        ("deep/er/wall{}.png", lambda c: np.uint8(soft(c) * 255), True),
        ("wall{}.png", lambda c: np.uint8(255 - soft(c) * 255), True),
        ("wall{}.png", lambda c: np.uint16(soft(c) * 65535), True),
        ("wall{}.png", lambda c: np.uint8(np.where(c, 200, 50)), True),
        ("wall{}.tif", soft, True),
        ("wall{}.npy", lambda c: soft(c)[None, ..., None].astype(np.float16), True),
        ("wall{}.npy", lambda c: np.stack([1 - soft(c), soft(c)]), True),
    ],
)
def test_every_way_to_save_a_prediction_gives_the_same_counts(save, truth, tmp_path, name, encode, graded):
    for number, crack in enumerate(FOUND):
        save(f"found/{name.format(number)}", encode(crack))
    (tmp_path / "found/.DS_Store").write_bytes(b"junk")
    scores = crackkeras.evaluate(tmp_path / "found", truth)
    assert scores.counts == EXPECTED
    assert (scores["ods"] is not None) == graded


def test_a_faint_map_among_maps_is_not_a_mask(save, truth, tmp_path):
    for number, levels in enumerate([soft(TRUTH[0]) * 255, TRUTH[1], TRUTH[2] * 90]):
        save(f"found/wall{number}.png", np.uint8(levels))
    assert crackkeras.evaluate(tmp_path / "found", truth).recall == pytest.approx(1 / 3)
    assert crackkeras.evaluate(tmp_path / "found", truth, threshold=0.3).recall == pytest.approx(2 / 3)


def test_a_mostly_white_prediction_among_ordinary_ones_is_not_turned_over(save, truth, tmp_path):
    for number, crack in enumerate([*TRUTH[:2], ~TRUTH[2]]):
        save(f"found/wall{number}.png", white(crack))
    assert crackkeras.evaluate(tmp_path / "found", truth).recall == pytest.approx(2 / 3)


def test_our_own_masks_keep_their_meaning_when_mostly_white_or_partly_clear(truth, tmp_path):
    for number, crack in enumerate(TRUTH):
        write_mask(tmp_path / f"white/wall{number}.png", ~crack)
        write_mask(tmp_path / f"clear/wall{number}.png", crack, void=band(40))
    assert crackkeras.evaluate(tmp_path / "white", truth).counts == Counts(fp=120 * 64, fn=24 * 64)
    assert crackkeras.evaluate(tmp_path / "clear", truth).f1 == 1


def test_several_classes_need_a_label_on_either_side(save, tmp_path):
    for number, crack in enumerate(TRUTH):
        save(f"classes/wall{number}.png", np.uint8(2 * crack + band(40)))
        save(f"plain/wall{number}.png", np.uint8(crack))
    for folders in ((tmp_path / "classes", tmp_path / "plain"), (tmp_path / "plain", tmp_path / "classes")):
        with pytest.raises(InputError, match="--crack-label"):
            crackkeras.evaluate(*folders)
    assert crackkeras.evaluate(tmp_path / "plain", tmp_path / "classes", crack_label="2").f1 == 1
    assert crackkeras.evaluate(tmp_path / "classes", tmp_path / "classes", crack_label="2").f1 == 1


@pytest.mark.parametrize(
    ("name", "pixels", "message"),
    [
        ("wall22.png", white(TRUTH[2]), "no prediction for wall2.png"),
        ("wall2_overlay.png", white(TRUTH[2]), "no prediction for wall2.png"),
        ("wall2.png", white(TRUTH[2])[:32], r"wall2.png.*\(32, 64\).*\(48, 64\)"),
        ("wall2.npy", 8 * soft(TRUTH[2]) - 4, "wall2.npy runs from -4 to 4"),
        ("wall2.npy", soft(TRUTH[2]) * np.nan, "wall2.npy runs from nan"),
        ("wall2.npy", np.zeros((48, 64, 5)), "wall2.npy is float64 of shape"),
    ],
)
def test_a_missing_or_unusable_prediction_is_an_error(save, truth, tmp_path, name, pixels, message):
    for file, levels in (("wall0.png", white(TRUTH[0])), ("wall1.png", white(TRUTH[1])), (name, pixels)):
        save(f"found/{file}", levels)
    with pytest.raises(InputError, match=message):
        crackkeras.evaluate(tmp_path / "found", truth)


def test_two_predictions_for_one_label_are_an_error(save, truth):
    for name in ("wall0.png", "wall0.npy"):
        found = save(f"found/{name}", TRUTH[0])
    with pytest.raises(InputError, match="both predict wall0"):
        crackkeras.evaluate(found.parent, truth / "wall0.png")
    assert crackkeras.evaluate(save("other.png", TRUTH[0]), truth / "wall0.png").f1 == 1


def test_crops_of_a_photo_count_as_one_source_photo(save, tmp_path):
    for photo in range(4):
        for corner in ("1_1", "641_1"):
            save(f"crops/IMG{photo}_{corner}.png", white(TRUTH[0]))
    scores = crackkeras.evaluate(tmp_path / "crops", tmp_path / "crops")
    assert (scores["images"], scores["source_photos"]) == (8, 4)


@pytest.fixture
def labelled(save, draw_wall, tmp_path):
    """Both splits hold the names 0 to 2."""
    for split, top in (("train", 20), ("test", 60)):
        for number in range(3):
            wall = draw_wall(top=top + number)
            save(f"set/{split}/images/{number}.png", wall)
            save(f"set/{split}/masks/{number}.png", wall[..., 0] < 100)
    return tmp_path / "set"


def test_a_model_and_its_saved_masks_score_alike(labelled, dark_bundle, tmp_path):
    scores = crackkeras.evaluate(crackkeras.Detector(dark_bundle), labelled)
    assert (scores["truth"]["split"], scores["images"]) == ("test", 3) and scores.f1 > 0.99
    predict([labelled / "test/images"], tmp_path / "run", model=dark_bundle, masks_only=True)
    dataset = crackkeras.load_dataset(labelled)
    for truth in (labelled, labelled / "test/masks", dataset, dataset.test):
        assert crackkeras.evaluate(tmp_path / "run", truth).counts == scores.counts
    with pytest.raises(InputError, match="no val split"):
        crackkeras.evaluate(tmp_path / "run", labelled, split="val")
    with pytest.raises(InputError, match="no photos"):
        crackkeras.evaluate(crackkeras.Detector(dark_bundle), labelled / "test/masks")


def test_a_model_is_scored_without_the_marks_that_it_sets_apart(save, draw_wall, make_bundle, tmp_path):
    wall, folder = draw_wall(200, 900), make_bundle(tmp_path / "sorting")
    save("joint/images/a.png", wall)
    save("joint/masks/a.png", wall[..., 0] < 0)
    assert crackkeras.evaluate(crackkeras.Detector(folder), tmp_path / "joint").counts.fp > 5000
    write_card(folder, replace(read_card(folder), sorts_marks=True))
    detector = crackkeras.Detector(folder)
    assert detector(wall).doubtful
    for flips in (False, True):
        assert crackkeras.evaluate(detector, tmp_path / "joint", flips=flips).counts.fp == 0


def test_flips_average_the_four_mirror_images(labelled, dark_bundle):
    detector = crackkeras.Detector(dark_bundle)
    plain, engine = crackkeras.evaluate(detector, labelled), detector.engine
    # This one is blind in the top half, so each crack is seen in two of the four images.
    detector.engine = lambda photos: engine(photos) * (np.arange(96) >= 48)[:, None, None]
    recalls = []
    for detector.threshold in (0.4, 0.6):
        recalls.append(crackkeras.evaluate(detector, labelled, flips=True).recall)
    assert recalls == [pytest.approx(plain.recall, abs=0.01), 0]
    with pytest.raises(InputError, match="need a model"):
        crackkeras.evaluate(labelled / "test/masks", labelled, flips=True)


@pytest.mark.parametrize(
    "call",
    [
        lambda truth: crackkeras.evaluate(None, truth),
        lambda truth: crackkeras.evaluate(truth, None),
        lambda truth: crackkeras.evaluate({"a": FOUND[0]}, truth),
        lambda truth: crackkeras.evaluate(["a.png", "b.png", "c.png"], truth),
        lambda truth: crackkeras.evaluate(truth, truth, threshold="0.5"),
        lambda truth: crackkeras.evaluate(truth, truth, tolerance_px="4"),
        lambda truth: crackkeras.evaluate(truth, truth, split=["test"]),
        lambda truth: crackkeras.evaluate(truth, truth, crack_label=[2]),
        lambda truth: score_examples("hairlinenet", [], threshold=0.5),
        lambda truth: score_examples(len, truth, threshold=0.5),
        lambda truth: sweep_examples(len, [truth]),
        lambda truth: compare(0.8, 0.9),
        lambda truth: read_mask(FOUND[0]),
    ],
)
def test_a_wrong_type_gets_a_message(truth, call):
    with pytest.raises(InputError):
        call(truth)


def test_a_photo_that_failed_never_scores_as_no_cracks(labelled, dark_bundle, tmp_path):
    (labelled / "test/images/1.png").write_bytes(b"cut short")
    predict([labelled / "test/images"], tmp_path / "run", model=dark_bundle, masks_only=True)
    with pytest.raises(InputError, match=r"no prediction for 1\.png"):
        crackkeras.evaluate(tmp_path / "run", labelled / "test/masks")


def test_a_fault_in_a_labelled_folder_is_not_passed_over(labelled):
    (labelled / "test/masks/1.png").unlink()
    with pytest.raises(InputError, match="has no mask"):
        crackkeras.evaluate(labelled / "test/masks", labelled)


def test_a_model_is_not_scored_unasked_on_its_training_photos(make_bundle, make_example, labelled, tmp_path):
    random, folder = np.random.default_rng(0), make_bundle(tmp_path / "tuned")
    photos = Split(
        make_example(f"p{i}", random.integers(256, size=(64, 64, 3), dtype=np.uint8)) for i in range(20)
    )
    dataset = replace(crackkeras.load_dataset(labelled), train=photos, test=Split())
    assert crackkeras.evaluate(crackkeras.Detector(folder), dataset, quick=True)["images"] == 20
    card = replace(read_card(folder), data=[{"name": "set", "photos": {"train": 14, "val": 3, "test": 3}}])
    write_card(folder, card)
    assert crackkeras.evaluate(crackkeras.Detector(folder), dataset, quick=True)["images"] == 3
    write_card(folder, replace(card, recipe={"split": "paper"}))
    with pytest.raises(InputError, match="random deal"):
        crackkeras.evaluate(crackkeras.Detector(folder), dataset)


@pytest.mark.parametrize("gather", [list, np.array, iter])
@pytest.mark.parametrize(
    "encode", [np.asarray, np.int64, np.float32, white, lambda c: white(c)[..., None] * 1.0]
)
def test_arrays_of_any_kind(gather, encode):
    found, truth = (gather([encode(crack) for crack in cracks]) for cracks in (FOUND, TRUTH))
    assert crackkeras.evaluate(found, truth).counts == EXPECTED


def test_255_is_void_in_arrays_that_have_it_beside_1():
    labels = [np.uint8(TRUTH[0]) + white(band(30)), white(band(30))]
    found = [soft(TRUTH[0] | band(30)), soft(band(30))]
    assert crackkeras.evaluate(found, labels).counts == Counts(tp=8 * 64, tn=72 * 64)
    assert crackkeras.evaluate(found[0], labels[0]).f1 == 1
    with pytest.raises(InputError, match="give a list"):
        crackkeras.evaluate(found, iter(labels))


@pytest.mark.parametrize(
    ("found", "truth", "message"),
    [
        (FOUND[:2], TRUTH, "image 2 has no prediction"),
        (FOUND[0], TRUTH[0] * np.uint8(2), "label 0 runs from 0 to 2"),
        (FOUND[0] * np.uint8(2), TRUTH[0], "predictions run from 0 to 2"),
        (iter([np.uint8(FOUND[0]), white(FOUND[0])]), TRUTH[:2], "levels above 1"),
        ("nowhere", TRUTH, "no names"),
        (len, TRUTH, "cannot score"),
    ],
)
def test_arrays_that_could_be_misread_are_refused(found, truth, message):
    with pytest.raises(InputError, match=message):
        crackkeras.evaluate(found, truth)


def test_images_are_not_kept():
    def masks():
        return (np.eye(512, dtype=bool) for _ in range(400))

    tracemalloc.start()
    scores = crackkeras.evaluate(masks(), masks(), quick=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert scores.counts.tp == 400 * 512 and peak < 100 * 512**2
