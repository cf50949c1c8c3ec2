import subprocess
import sys

import numpy as np
import pytest

from crackkeras.data.dataset import Dataset, Example, Split
from crackkeras.errors import InputError
from crackkeras.evaluation import lines
from crackkeras.evaluation.examples import score_examples, sweep_examples
from crackkeras.evaluation.lines import check_left_out, choose_photos
from crackkeras.evaluation.yardstick import Answer, _take_readings, yardstick
from crackkeras.inference.card import Card, Feeding


def darkness(photo):
    return 1 - photo[..., 0] / np.float32(255)


def test_a_sweep_gives_the_threshold_and_counts_of_a_full_score(make_example, draw_wall):
    examples = [make_example(f"wall{top}", draw_wall(top=top)) for top in range(10, 80, 10)]
    swept = sweep_examples(darkness, iter(examples))
    assert (swept.best_threshold, swept.best.f1) == (0.5, 1)
    assert swept.at(0.2) == score_examples(darkness, examples, threshold=0.2).counts
    assert swept.at(0.2).precision == pytest.approx(7 * 108 / (96 * 128))
    with pytest.raises(InputError, match="prediction for wall10"):
        sweep_examples(lambda photo: darkness(photo) * np.nan, examples)


def test_scoring_a_model_imports_nothing_slow():
    slow = {"keras", "tensorflow", "scipy", "skimage", "sklearn", "matplotlib", "pycocotools", "imagecodecs"}
    code = "import sys, crackkeras.evaluation.yardstick; print(*sys.modules)"
    assert not slow & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_each_condition_is_scored_by_source_at_the_labels_size(make_example, draw_wall):
    faint, sizes = draw_wall(), set()
    faint[faint == 30] = 99
    left_out = [make_example("a", draw_wall(), "volker"), make_example("b", faint, "eugen")]
    crack_free = [
        make_example("joint", draw_wall(), "camvid", crack_free=True),
        make_example("plain", np.full((96, 128, 3), 180, np.uint8), "noncrack"),
    ]

    def predict(photo):
        sizes.add(photo.shape)
        return darkness(photo)

    conditions = yardstick(predict, 0.65, left_out, crack_free)["conditions"]
    assert sizes == {(48, 64, 3), (96, 128, 3), (192, 256, 3), (384, 512, 3)}
    for name in ("native", "half", "twice", "fourfold", "blurred", "grey"):
        found, alarms = conditions[name]["left_out"], conditions[name]["crack_free"]
        assert {source: part["f1"] for source, part in found["sources"].items()} == {"eugen": 0, "volker": 1}
        assert found["pooled"]["f1"] == pytest.approx(2 / 3)
        assert [part["share"] for part in (*alarms["sources"].values(), alarms["pooled"])] == [1, 0, 0.5]
    assert conditions["darker"]["crack_free"]["pooled"]["share"] == 1
    with pytest.raises(InputError, match="no condition 'wet'"):
        yardstick(predict, 0.5, left_out, crack_free, conditions=["wet"])


def named(*sources):
    splits = (
        [Example(f"{source} {split}", None, None, "", source) for source in sources]
        for split in ("train", "val", "test")
    )
    return Dataset("set", *map(Split, splits))


def test_steering_and_reporting_share_no_photo_and_take_none_that_was_trained_on(monkeypatch):
    sets = {"merged": named("volker", "gaps", "noncrack")}
    monkeypatch.setattr(lines, "open_set", lambda name, data_dir: sets.get(name) or named(name))

    def names(line, *arguments):
        photos, _ = choose_photos([line], *arguments)
        return [example.name.lstrip("/") for examples in photos.values() for example in examples]

    assert names("left_out", "val") == ["crackmap val", "shadowcrack val", "volker val"]
    assert names("left_out", "test")[-2:] == ["volker test", "volker train"]
    assert names("left_out", "test", 1) == ["crackmap test", "shadowcrack test", "volker test"]
    assert names("crack_free", "test") == ["sdnet test", "noncrack test"]
    assert names("steadiness", "test") == ["bridges test"]
    for arguments, words in ((("gross", "train"), "give val or test"), (("rooms", "val"), "no line 'rooms'")):
        with pytest.raises(InputError, match=words):
            names(*arguments)


def wall_with(*bands):
    wall = np.full((200, 400, 3), 180, np.uint8)
    for top, rows, level in bands:
        wall[top : top + rows, 20:380] = level
    return wall


def test_by_length_a_hairline_weighs_as_much_as_a_gap_and_gross_cracks_have_their_own_line(make_example):
    def find(photo):
        return Answer(photo[..., 0] < 50, photo[..., 0] == 70)

    walls = {"found": wall_with((10, 30, 30), (100, 2, 90)), "doubtful": wall_with((10, 30, 70))}
    walls |= {"lost": wall_with((10, 21, 90)), "narrow": wall_with((10, 20, 90))}
    photos = {"masonry": [make_example(name, wall, name) for name, wall in walls.items()]}
    native = _take_readings(find, 0.5, photos, ["masonry", "gross"], ["native"]).to_json()["conditions"][
        "native"
    ]
    found = native["masonry"]["sources"]["found"]
    assert (found["recall"], found["length_recall"]) == pytest.approx((30 / 32, 0.5), abs=0.025)
    assert native["masonry"]["mean"]["f1"] == pytest.approx(found["f1"] / 4)
    gross = {name: (p["found"], p["found_or_doubtful"]) for name, p in native["gross"]["sources"].items()}
    assert gross == {"found": (1, 1), "doubtful": (0, 1), "lost": (0, 0)}


@pytest.mark.parametrize("steady", [True, False])
def test_steadiness_predicts_each_photo_once_in_each_way(make_example, steady):
    widths = []

    def find(photo):
        widths.append(photo.shape[1])
        # The unsteady one sees only the right half of any photo but the original.
        seen = steady or widths[-1] == 400 or np.arange(-widths[-1], 0) >= -min(widths[-1], 400) // 2
        return Answer((photo[..., 0] < 100) & seen)

    photos = {"bridges": [make_example("pier", wall_with((100, 6, 30)))]}
    readings = _take_readings(find, 0.5, photos, lines.LINES, ["native", "half", "fourfold"])
    assert sorted(widths) == [200, 400, 611]
    expected = {"length_change": 0 if steady else 0.5, "moved_iou": 1 if steady else 0.5, "images": 1}
    assert readings.to_json()["steadiness"] == pytest.approx(expected, abs=0.01)


def test_a_source_that_was_trained_on_is_not_called_left_out():
    card = Card("any", Feeding(), data=[{"name": "cfd"}, {"name": "merged", "sources": ["gaps", "sylvie"]}])
    check_left_out(card, named("volker").val)
    with pytest.raises(InputError, match="trained on sylvie"):
        check_left_out(card, named("volker", "sylvie").val)
