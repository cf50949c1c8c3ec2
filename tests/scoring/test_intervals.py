import numpy as np
import pytest
from scipy import stats

from crackkeras.errors import InputError
from crackkeras.scoring.comparison import compare
from crackkeras.scoring.counts import Counts
from crackkeras.scoring.intervals import intervals, paired
from crackkeras.scoring.scores import ImageScore, Protocol, Scores
from crackkeras.scoring.sweep import Sweep


def tallies(found):
    """Images with 1,000 labelled pixels each, of which so many were found."""
    return [Counts(int(tp), 100, 1000 - int(tp), 9000) for tp in found]


def names(count):
    return [f"photo {number}" for number in range(count)]


def f1(found, axis=-1):
    return 2 * found.mean(axis) / (found.mean(axis) + 1100)


FOUND = np.random.default_rng(0).integers(200, 900, 40)


def test_the_interval_is_scipys_bootstrap():
    expected = stats.bootstrap([FOUND], f1, method="percentile", rng=1).confidence_interval
    assert intervals(tallies(FOUND), names(40), ["f1"])["f1"] == pytest.approx(expected, abs=0.006)


def test_more_crops_of_the_same_photos_do_not_narrow_it():
    assert intervals(tallies(FOUND) * 9, names(40) * 9, ["f1"]) == intervals(
        tallies(FOUND), names(40), ["f1"]
    )


def test_too_few_photos_get_no_interval_and_no_verdict():
    assert intervals(tallies(FOUND), names(5) * 8, ["f1"]) == {"f1": None}
    result = paired(tallies(FOUND + 99), tallies(FOUND), names(5) * 8, "f1")
    assert (result["interval"], result["p_value"], result["more_than_noise"]) == (None, None, False)


def test_pairing_sees_a_steady_gain_that_is_small_beside_the_spread_of_photos():
    result = paired(tallies(FOUND + 5), tallies(FOUND), names(40), "f1")
    assert result["difference"] == pytest.approx(f1(FOUND + 5) - f1(FOUND))
    assert result["more_than_noise"] and 0 < result["interval"][0] < result["interval"][1] < 0.005


def test_a_gain_on_one_photo_is_noise():
    result = paired(tallies([1000, *FOUND[1:]]), tallies([0, *FOUND[1:]]), names(40), "f1")
    assert result["difference"] > 0.02 and not result["more_than_noise"]


def test_the_p_value_is_scipys_permutation_test():
    other = FOUND + np.random.default_rng(1).integers(-50, 70, 40)
    expected = stats.permutation_test(
        [FOUND, other], lambda a, b, axis: f1(a, axis) - f1(b, axis), permutation_type="samples", rng=1
    ).pvalue
    assert 0.01 < expected < 0.9
    assert paired(tallies(FOUND), tallies(other), names(40), "f1")["p_value"] == pytest.approx(
        expected, abs=0.03
    )


def test_only_scores_of_the_same_images_are_compared():
    images = tuple(map(ImageScore, names(40), names(40), tallies(FOUND), strict=True))
    scores, fewer = (Scores(Protocol(quick=True), some, Sweep()) for some in (images, images[1:]))
    same = compare(scores, scores)
    assert not same["more_than_noise"] and same["scores"]["f1"]["p_value"] == 1
    with pytest.raises(InputError, match="different labels"):
        compare(scores, fewer)
