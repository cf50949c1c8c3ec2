import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from PIL import Image

from crackkeras import InputError, load_dataset
from crackkeras.cli import main
from crackkeras.data.sets.catalogue import CATALOGUE
from crackkeras.data.sets.download import digest, get


class Sender(BaseHTTPRequestHandler):
    """Sends the server's `file`. Its `breaks` say after how many bytes each coming answer stops."""

    def do_GET(self):
        if not self.server.file.exists():
            return self.send_error(404)
        data = self.server.file.read_bytes()
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if self.server.ranges else 0
        if start >= len(data):
            return self.send_error(416)
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(data) - start))
        self.end_headers()
        part = data[start:][: self.server.breaks.pop(0) if self.server.breaks else None]
        self.server.sent += len(part)
        self.wfile.write(part)


@pytest.fixture
def server(tmp_path):
    with HTTPServer(("127.0.0.1", 0), Sender) as server:
        server.file, server.ranges, server.breaks, server.sent = tmp_path / "set.zip", True, [], 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def archive(server, tmp_path, monkeypatch):
    """DeepCrack in miniature, served on loopback in place of the real one."""
    source, archive = tmp_path / "source", tmp_path / "set.zip"
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("top/train.py", "print()")
        for name in ("test_img/a.jpg", "test_lab/a.png"):
            (source / name).parent.mkdir(parents=True)
            Image.new("L", (8, 8)).save(source / name)
            files.write(source / name, f"top/{name}")
    address = f"http://127.0.0.1:{server.server_port}/set.zip"
    entry = replace(CATALOGUE["deepcrack"], address=address, digest=digest(source))
    monkeypatch.setitem(CATALOGUE, "deepcrack", entry)
    monkeypatch.setenv("CRACKKERAS_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return archive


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


def assert_is_whole(folder):
    assert digest(folder) == CATALOGUE["deepcrack"].digest
    assert list(folder.parent.iterdir()) == [folder]


def break_off(server):
    server.breaks = [300, 0]
    with pytest.raises(InputError, match="connection closed"):
        get(CATALOGUE["deepcrack"])


def test_a_connection_that_keeps_dropping_sends_each_byte_once(archive, server):
    server.breaks = [100, 200, 50]
    assert_is_whole(get(CATALOGUE["deepcrack"]))
    assert server.sent == archive.stat().st_size


def test_the_next_run_goes_on_from_where_the_last_stopped(archive, server):
    break_off(server)
    assert not (archive.with_name("cache") / "deepcrack").exists()
    assert_is_whole(get(CATALOGUE["deepcrack"]))
    assert server.sent == archive.stat().st_size


def test_a_server_that_sends_no_parts_starts_again(archive, server):
    break_off(server)
    server.ranges = False
    assert_is_whole(get(CATALOGUE["deepcrack"]))


@pytest.mark.parametrize("size", [300, 10**5])
def test_a_part_of_another_archive_is_thrown_away(archive, server, size):
    break_off(server)
    (part,) = archive.with_name("cache").rglob("*.zip")
    part.write_bytes(bytes(size))
    assert_is_whole(get(CATALOGUE["deepcrack"]))


def test_two_runs_at_once_download_once(archive, server):
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(get, [CATALOGUE["deepcrack"]] * 2)
    assert first == second and server.sent == archive.stat().st_size
    assert_is_whole(first)
