import numpy as np
import pytest
from sklearn import metrics

from crackkeras.training.losses import CrackLoss
from crackkeras.training.metrics import CrackScore

rng = np.random.default_rng(0)
LABELS = rng.choice([0, 1, 255], (6, 16, 16, 1), p=[0.7, 0.2, 0.1]).astype(np.uint8)
PROBABILITY = rng.uniform(0.01, 0.99, LABELS.shape).astype(np.float32)
COUNTED = LABELS != 255


def test_cross_entropy_is_over_counted_pixels_of_the_last_channel():
    expected = metrics.log_loss(LABELS[COUNTED], PROBABILITY[COUNTED])
    softmax = np.concatenate([1 - PROBABILITY, PROBABILITY], axis=-1)
    for output in (PROBABILITY, softmax):
        assert float(CrackLoss(1, 0)(LABELS, output)) == pytest.approx(expected, rel=1e-4)


def test_void_pixels_change_no_term():
    loss = CrackLoss(1, 1, 1, 1)
    assert float(loss(LABELS, np.where(COUNTED, PROBABILITY, 1))) == float(loss(LABELS, PROBABILITY))


def test_only_the_dice_of_each_image_minds_a_missed_hairline_beside_a_wide_crack():
    labels = np.zeros((2, 128, 128, 1), np.float32)
    labels[0, :64] = labels[1, :2] = 1
    missed = labels * np.array([1, 0], np.float32).reshape(2, 1, 1, 1)
    assert float(CrackLoss(0, 1, 0)(labels, missed)) < 0.02
    assert float(CrackLoss(0, 0, 1)(labels, missed)) > 0.4


def test_the_alarm_term_minds_only_images_with_no_crack_and_keeps_growing():
    labels, loss = np.zeros((1, 128, 128, 1), np.float32), CrackLoss(0, 0, alarm=1)
    some, many = (float(loss(labels, labels + marked / labels.size)) for marked in (450, 4950))
    assert (some, many) == pytest.approx(np.log([10, 100]), rel=1e-3)
    labels[0, 0] = 1
    assert float(loss(labels, np.ones_like(labels))) == 0


def test_the_miss_term_minds_a_cracks_length_and_not_its_width_and_keeps_growing():
    labels, loss = np.zeros((1, 128, 128, 1), np.float32), CrackLoss(0, 0, miss=1)
    assert float(loss(labels, labels + 0.5)) == 0
    labels[0, 40:44] = 1
    thin = np.zeros_like(labels)
    thin[0, 41] = 1
    assert float(loss(labels, thin)) == pytest.approx(0, abs=1e-6)
    assert float(loss(labels, thin * 1e-8)) == pytest.approx(2 * float(loss(labels, thin * 1e-4)), rel=1e-3)
    assert float(loss(labels, thin * 1e-4)) > 5


@pytest.mark.parametrize(
    ("name", "oracle"),
    [
        ("f1", metrics.f1_score),
        ("iou", metrics.jaccard_score),
        ("precision", metrics.precision_score),
        ("recall", metrics.recall_score),
        ("miou", lambda *pair: metrics.jaccard_score(*pair, average="macro")),
    ],
)
def test_scores_pool_over_uneven_batches(name, oracle):
    score = CrackScore(name)
    for batch in (slice(0, 1), slice(1, 6)):
        score.update_state(LABELS[batch], PROBABILITY[batch])
    assert float(score.result()) == pytest.approx(oracle(LABELS[COUNTED], PROBABILITY[COUNTED] >= 0.5))
