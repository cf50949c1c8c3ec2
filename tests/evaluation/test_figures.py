import numpy as np

import crackkeras
from crackkeras.data.dataset import Example
from crackkeras.evaluation.curves import plot_curves
from crackkeras.evaluation.gallery import COLOURS, Shown, paint_errors, worst


def test_thin_errors_survive_shrinking_in_their_own_colours():
    labels, crack = np.zeros((2000, 2400), np.uint8), np.zeros((2000, 2400), bool)
    labels[[500, 1000]], labels[1800:], crack[[1000, 1500, 1900]] = 1, 255, True
    picture = paint_errors(crack, labels)
    painted = {row: tuple(picture[row, 9]) for row in np.flatnonzero(picture.any(axis=(1, 2)))}
    assert painted == {100: COLOURS["missed"], 200: COLOURS["found"], 300: COLOURS["false alarm"]}


def test_the_gallery_ranks_by_each_kind_of_error_and_leaves_out_what_is_right():
    def first(pixels):
        return np.arange(100).reshape(10, 10) < pixels

    sizes = [(9, 9), (0, 2), (1, 9), (2, 9), (3, 9), (60, 99), (80, 0), (0, 0)]
    scores = crackkeras.evaluate([first(found) for found, _ in sizes], [first(true) for _, true in sizes])
    shown = [Shown(Example(i.name, None, None, i.group), i.counts, None) for i in scores.images]
    rows = {title: [image.example.name for image in images] for title, images in worst(shown).items()}
    assert rows == {"Lowest F1": ["1", "2", "3", "4"], "Most missed": ["5"], "Most false alarms": ["6"]}


def test_a_map_gets_a_curve_and_a_mask_only_a_mark():
    labels, probability = np.array([[0, 1, 0, 1]]), np.array([[0.1, 0.3, 0.6, 0.9]])
    maps, masks = (crackkeras.evaluate(found, labels) for found in (probability, probability > 0.5))
    lines = [line.get_xydata().tolist() for line in plot_curves({"a": maps, "b": masks}).axes[0].lines]
    assert lines[-3:] == [[[1, 0.5], [1, 2 / 3], [0.5, 0.5], [0.5, 1]], [[0.5, 0.5]], [[0.5, 0.5]]]
