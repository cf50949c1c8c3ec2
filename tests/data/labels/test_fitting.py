import cv2
import numpy as np
import pytest
from PIL import Image

from crackkeras.data.audit.checks import audit_folder
from crackkeras.data.labels.fitting import Fit
from crackkeras.data.labels.folders import read_folder
from crackkeras.errors import InputError
from crackkeras.media.decoding import upright

SIZE = (400, 300)
LINE = np.array([(30, 20), (80, 70), (70, 130), (150, 160), (170, 260), (240, 280)])


def drawn(points, size=SIZE):
    return cv2.polylines(np.zeros(size, np.uint8), [np.int32(points)], False, 1, 3) > 0


CRACK = drawn(LINE)


def overlap(labels):
    return ((labels == 1) & CRACK).sum() / ((labels == 1) | CRACK).sum()


def as_stored(pixels, orientation):
    return np.ascontiguousarray(upright(pixels, {6: 8, 8: 6}.get(orientation, orientation)))


@pytest.fixture
def labelled(write_files, textured):
    def write(files, orientation=1):
        folder, exif = write_files(files), Image.Exif()
        exif[0x0112] = orientation
        photo = textured(0, *SIZE) // np.uint8(1 + CRACK[..., None])
        Image.fromarray(as_stored(photo, orientation)).save(folder / "a.jpg", exif=exif, quality=95)
        return folder

    return write


@pytest.mark.parametrize("orientation", range(2, 9))
@pytest.mark.parametrize("view", ["upright", "stored"])
@pytest.mark.parametrize("size", ["upright", "stored"])
def test_a_label_finds_its_crack_whichever_way_its_tool_took_exif(labelled, orientation, view, size):
    mask, shape = (CRACK if way == "upright" else as_stored(CRACK, orientation) for way in (view, size))
    mask = cv2.resize(mask * np.uint8(255), shape.shape[::-1]) > 127
    assert overlap(read_folder(labelled({"a.png": mask}, orientation)).train[0].read_label()) > 0.8


@pytest.mark.parametrize(
    ("mask", "words"),
    [
        (CRACK[::-1, ::-1], "turned upside down"),
        (CRACK[:, ::-1], "mirrored left to right"),
        (drawn(LINE / 2), r"scaled by (2\.0|1\.9)"),
        (drawn(LINE * 1.23), r"scaled by 0\.8"),
        (drawn(LINE * (4 / 3, 3 / 4)), "width and height swapped"),
        (drawn(LINE * 100 / SIZE[::-1]), "percentages"),
    ],
)
def test_a_label_that_would_fit_far_better_another_way_is_refused(labelled, mask, words):
    folder = labelled({"a.png": mask})
    with pytest.raises(InputError, match=f"a.png lies on no crack.*{words}"):
        read_folder(folder).train[0].read_label()
    assert [problem.path.name for problem in audit_folder(folder).problems] == ["a.jpg"]


def test_a_label_on_nothing_is_listed(labelled):
    assert len(audit_folder(labelled({"a.png": drawn([(20, 390), (60, 300), (20, 200)])})).on_nothing) == 1
    assert not audit_folder(labelled({"a.png": CRACK})).on_nothing


def test_label_studio_is_of_the_upright_photo_even_where_no_crack_shows(labelled):
    index = {
        "info": {"contributor": "Label Studio"},
        "images": [{"id": 0, "file_name": "a.jpg", "width": 400, "height": 300}],
        "categories": [{"id": 0, "name": "crack"}],
        "annotations": [{"image_id": 0, "category_id": 0, "segmentation": [[0, 0, 40, 0, 40, 9, 0, 9]]}],
    }
    labels = read_folder(labelled({"result.json": index}, 6)).train[0].read_label()
    assert labels.sum() == labels[:12, :30].sum() == 12 * 30


def test_real_labels_pass_and_most_are_caught_upside_down(real_data):
    fits = [Fit(e.photo, e.read_label() == 1) for e in read_folder(real_data / "deepcrack").train[::20]]
    assert np.mean([fit.better_way(3) == "turned upside down" for fit in fits]) > 0.7
