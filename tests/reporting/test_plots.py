import matplotlib.pyplot as plt
import numpy as np
import pytest

from crackkeras import Detector


def test_the_plot_numbers_cracks_and_marks_their_edges(dark_bundle, draw_wall):
    ax = Detector(dark_bundle)(draw_wall()).plot()
    assert [text.get_text() for text in ax.texts] == ["1"]
    assert np.sort(ax.lines[1].get_ydata())[[0, -1]] == pytest.approx([39.5, 46.5], abs=0.3)
    plt.close(ax.figure)


def test_a_photo_without_cracks_plots_too(dark_bundle):
    ax = Detector(dark_bundle)(np.full((40, 60, 3), 200, np.uint8)).plot()
    assert ax.get_title() == "0 cracks"
    plt.close(ax.figure)


def test_a_notebook_shows_the_picture_and_the_table(dark_bundle, draw_wall):
    html = Detector(dark_bundle)(draw_wall(), mm_per_px=0.1, severity="0.5")._repr_html_()
    assert html.count('src="data:image/') == 2
    assert "0.70 mm" in html
    assert "over 0.5 mm" in html
