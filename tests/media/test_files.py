import sys

import pytest
from PIL import Image

from crackkeras.data.labels.folders import read_folder
from crackkeras.errors import InputError
from crackkeras.media.files import MAX_LABEL_BYTES, find_files, replacing


@pytest.mark.parametrize("name", ["annotations.json", "annotations.xml", "wall.json"])
def test_a_huge_label_file_is_refused_unread(tmp_path, name):
    Image.new("RGB", (32, 32)).save(tmp_path / "wall.jpg")
    with (tmp_path / name).open("wb") as file:
        file.truncate(MAX_LABEL_BYTES + 1)
    with pytest.raises(InputError, match=f"{name} has 1,000 MB, over the limit"):
        read_folder(tmp_path)


def test_finding_passes_over_junk_and_survives_a_circle(tmp_path):
    for name in ("b.JPG", "a/c.png", "._b.JPG", "Thumbs.db", ".git/d.jpg", "__MACOSX/e.jpg", "a/notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    if sys.platform != "win32":
        (tmp_path / "a" / "up").symlink_to(tmp_path)
    assert find_files(tmp_path) == [
        tmp_path / name for name in ("Thumbs.db", "a/c.png", "a/notes.txt", "b.JPG")
    ]


def test_a_write_that_fails_leaves_the_old_file(tmp_path):
    (path := tmp_path / "a.txt").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
