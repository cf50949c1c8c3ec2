import multiprocessing
import pickle

import matplotlib.figure
import numpy as np
import pytest
from PIL import Image

import crackkeras
from crackkeras import InputError


@pytest.fixture(scope="module")
def detector(dark_bundle):
    return crackkeras.Detector(dark_bundle)


def test_a_result_has_a_mask_cracks_and_pictures(detector, draw_wall):
    result = detector(draw_wall(300, 700), mm_per_px=0.1, severity="0.3,1")
    assert (result.mask.dtype, result.probability.dtype) == (bool, np.float32)
    assert np.flatnonzero(result.mask[:, 350]).tolist() == list(range(40, 47))
    (crack,) = result.cracks
    assert (crack.length_mm, crack.mean_width_mm) == pytest.approx((68, 0.7), rel=0.03)
    assert crack.severity == "0.3 to 1 mm"
    assert result.plot(matplotlib.figure.Figure().subplots()).get_title() == "1 crack"
    assert "<table" in result._repr_html_() and "700 x 300" in repr(result)


def test_every_form_of_one_photo_gives_one_mask(detector, draw_wall, tmp_path):
    wall = draw_wall()
    image = Image.fromarray(wall)
    image.save(tmp_path / "a.png")
    forms = [tmp_path / "a.png", str(tmp_path / "a.png"), image, image.convert("P", palette=Image.ADAPTIVE)]
    forms += [wall[..., 0], wall[..., :1], wall[..., ::-1], np.asarray(image.convert("RGBA"))]
    forms += [wall / 255, wall.astype(np.float32), wall.astype(int), wall * np.uint16(257)]
    expected = detector(wall).mask
    assert expected.any() and all((detector(form).mask == expected).all() for form in forms)


@pytest.mark.parametrize("shape", [(1, 1), (1, 3), (17, 23), (3, 3000), (257, 256)])
def test_any_size_gives_that_size(detector, shape):
    result = detector(np.full((*shape, 3), 200, np.uint8))
    assert (result.mask.shape, result.probability.shape, result.cracks) == (shape, shape, [])


@pytest.mark.parametrize(
    "photo",
    [
        np.zeros((3, 64, 64)),
        np.zeros((2, 64, 64, 3)),
        np.zeros((0, 5)),
        np.full((9, 9), -1.0),
        None,
        ["a.jpg"],
    ],
)
def test_what_is_no_photo_is_refused(detector, photo):
    with pytest.raises(InputError, match="the photo"):
        detector(photo)


def test_a_clear_border_is_no_crack(detector, draw_wall):
    cut_out = np.dstack([draw_wall(), np.full((96, 128), 255, np.uint8)])
    cut_out[70:] = 0
    assert (detector(cut_out).mask == detector(draw_wall()).mask).all()


def test_the_threshold_can_be_set_but_the_cores_change_nothing(dark_bundle):
    photo = np.random.default_rng(0).integers(60, 140, (600, 600, 3), np.uint8)
    one = crackkeras.Detector(dark_bundle, threads=1)(photo)
    four = crackkeras.Detector(dark_bundle, threads=4, threshold=0.9)(photo)
    assert (one.probability == four.probability).all()
    assert (four.mask == (one.probability >= 0.9)).all() and four.mask.sum() < one.mask.sum()
    with pytest.raises(InputError, match="threshold is 50"):
        crackkeras.Detector(dark_bundle, threshold=50)


def test_masks_and_probabilities_of_floats_are_those_of_levels(detector, draw_wall):
    wall = draw_wall()
    assert np.array_equal(detector.mask(wall / 255), detector(wall).mask)
    assert np.array_equal(detector.probability(wall / 255), detector(wall).probability)


def test_drawing_on_any_array_changes_no_measure(detector, draw_wall):
    result = detector(wall := draw_wall())
    wall[result.mask] = result.photo[result.mask] = 255
    result.mask[:] = False
    assert result.cracks[0].mean_width_px == pytest.approx(7, rel=0.02)


def test_a_photo_too_poor_to_judge_says_so(detector, draw_wall, caplog):
    result = detector(np.full((200, 200, 3), 255, np.uint8))
    assert (result.unusable, result.cracks, detector(draw_wall()).unusable) == ("blown out", [], None)
    assert "blown out" in caplog.text and "blown out" in repr(result)
    assert "No cracks" not in result._repr_html_()
    assert result.plot(matplotlib.figure.Figure().subplots()).get_title() == "too poor to judge: blown out"


def test_a_detector_survives_pickling(dark_bundle, draw_wall):
    copy = pickle.loads(pickle.dumps(crackkeras.Detector(dark_bundle, threshold=0.9)))
    assert copy.threshold == 0.9 and len(copy(draw_wall()).cracks) == 1


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_detector_that_was_used_works_after_a_fork(detector, draw_wall):
    context = multiprocessing.get_context("fork")
    count = context.Value("i", len(detector(draw_wall()).cracks))

    def work():
        count.value += len(detector(draw_wall()).cracks)

    (child := context.Process(target=work, daemon=True)).start()
    child.join(30)
    assert count.value == 2


@pytest.mark.parametrize(
    "wrong",
    [{"threshold": "0.5"}, {"threads": 1.5}, {"model": 3}, {"mm_per_px": "0.1"}, {"severity": (0.2, 0.4)}],
)
def test_an_argument_of_the_wrong_kind_is_named(detector, dark_bundle, draw_wall, wrong):
    (name,) = wrong
    with pytest.raises(InputError, match=f"^{name} is "):
        if name in ("mm_per_px", "severity"):
            detector(draw_wall(), **wrong)
        else:
            crackkeras.Detector(**{"model": dark_bundle} | wrong)


def test_fast_means_the_small_network_and_no_other(dark_bundle):
    assert crackkeras.Detector(fast=True).bundle.card.architecture == "hairlinenet"
    with pytest.raises(InputError, match="one of the two"):
        crackkeras.Detector(dark_bundle, fast=True)


@pytest.mark.slow
def test_errors_are_no_more_frequent_along_tile_borders(real_data):
    from crackkeras.inference.tiling import plan_tiles
    from crackkeras.media.masks import read_mask
    from crackkeras.media.photos import read_photo

    detector, folder = crackkeras.Detector(), real_data / "deepcrack"
    pairs = [(read_photo(path), path.stem) for path in sorted((folder / "test_img").glob("*.jpg"))[::7]]
    pairs = [pair for pair in pairs if pair[0].shape[:2] == (384, 544)][:12]

    def mosaic(parts):
        return np.concatenate([np.concatenate(parts[row : row + 3], axis=1) for row in range(0, 12, 3)])

    photo = mosaic([photo for photo, _ in pairs])
    truth = mosaic([read_mask(folder / "test_lab" / f"{stem}.png").labels for _, stem in pairs]) == 1
    border = np.ones(truth.shape, bool)
    for rows, columns in (tile.kept for tile in plan_tiles(*truth.shape, detector.bundle.card.feeding)):
        border[rows.start + 8 : rows.stop - 8, columns.start + 8 : columns.stop - 8] = False
    border[:8] = border[-8:] = border[:, :8] = border[:, -8:] = False
    here = away = 0
    # One placing cuts few cracks, so the mosaic is rolled under the tiles.
    for shift in (0, 90, 180, 270):
        pixels, labels = (np.roll(array, shift, axis=(0, 1)) for array in (photo, truth))
        # The same pixels again, with the tiles moved so that they lie away from the borders.
        moved = detector.mask(np.pad(pixels, ((160, 160), (160, 160), (0, 0)), "symmetric"))[
            160:-160, 160:-160
        ]
        here += (detector.mask(pixels) != labels)[border].sum()
        away += (moved != labels)[border].sum()
    assert here < 1.1 * away
