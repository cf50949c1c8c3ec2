import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from PIL import Image

from crackkeras import InputError, load_dataset
from crackkeras.cli import main
from crackkeras.data.sets.catalogue import CATALOGUE
from crackkeras.data.sets.download import digest


@pytest.fixture
def archive(tmp_path, monkeypatch):
    """DeepCrack in miniature, served on loopback in place of the real one."""
    source, archive = tmp_path / "source", tmp_path / "set.zip"
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("top/train.py", "print()")
        for name in ("test_img/a.jpg", "test_lab/a.png"):
            (source / name).parent.mkdir(parents=True)
            Image.new("L", (8, 8)).save(source / name)
            files.write(source / name, f"top/{name}")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/set.zip"
        entry = replace(CATALOGUE["deepcrack"], address=address, digest=digest(source))
        monkeypatch.setitem(CATALOGUE, "deepcrack", entry)
        monkeypatch.setenv("CRACKKERAS_DATA", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield archive
        server.shutdown()


def test_get_says_terms_and_origin_and_keeps_only_photos_and_labels(archive, capsys):
    with pytest.raises(SystemExit) as stop:
        main(["data", "get", "deepcrack"])
    said, folder = capsys.readouterr(), archive.with_name("cache") / "deepcrack"
    assert (stop.value.code, said.out.strip()) == (0, str(folder))
    assert "non-commercial" in said.err
    assert "from its publisher" in said.err
    assert sorted(file.name for file in folder.parent.rglob("*.*")) == ["a.jpg", "a.png"]


def test_a_named_set_is_fetched_once(archive):
    assert len(load_dataset("deepcrack").test) == 1
    archive.unlink()
    assert len(load_dataset("deepcrack").test) == 1


def add_a_photo(archive):
    with zipfile.ZipFile(archive, "a") as files:
        files.writestr("top/test_img/b.jpg", "another")


@pytest.mark.parametrize(
    "spoil", [add_a_photo, lambda file: file.unlink(), lambda file: file.write_bytes(file.read_bytes()[:300])]
)
def test_a_failed_download_leaves_nothing(archive, spoil):
    spoil(archive)
    with pytest.raises(InputError, match="--data-dir"):
        load_dataset("deepcrack")
    assert not list(archive.with_name("cache").iterdir())
