"""Fetching a catalogued set into the local cache, whole or not at all."""

import hashlib
import re
import shutil
import tempfile
import urllib.request
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError

from filelock import FileLock

from crackkeras.bars import progress, say
from crackkeras.data.cache import cache_folder
from crackkeras.data.sets.catalogue import Entry
from crackkeras.errors import InputError

_OWN_COPY = "or pass a copy of your own with --data-dir"


def get(entry: Entry, parent: Path | None = None) -> Path:
    """Return the set's folder under `parent`, downloading it first if it is not there.

    A download that was broken off goes on from where it stopped.
    """
    folder = (parent or cache_folder()) / entry.name
    if _is_filled(folder):
        return folder
    whose = "its publisher" if entry.published else "a pinned copy, as the publisher has no plain address"
    say(f"{entry.credit}. Terms: {entry.terms}.")
    say(f"Downloading {entry.name} from {whose}: {entry.address}")
    archive = folder.with_name(f".{entry.name}.download") / "archive.zip"
    try:
        archive.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(archive.with_name("lock")):
            if not _is_filled(folder):  # Another process may have got it while this one waited.
                _download(entry, archive, folder)
    except (OSError, HTTPException) as error:
        if not _is_filled(folder):  # Else another process finished, and took the lock's folder away.
            raise InputError(
                f"could not get {entry.name} from {entry.address} ({error}); try again, {_OWN_COPY}"
            ) from error
    finally:
        if not _size(archive):
            shutil.rmtree(archive.parent, ignore_errors=True)
    return folder


@contextmanager
def whole_folder(folder: Path) -> Iterator[Path]:
    """Give a hidden folder to fill, which becomes `folder` only if that ends well."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{folder.name}-", dir=folder.parent) as scratch:
        yield (partial := Path(scratch, "partial"))
        if folder.is_dir():
            folder.rmdir()
        partial.rename(folder)


def digest(folder: Path) -> str:
    """One SHA-256 over the names and contents of a folder's files, however deep they lie."""
    lines = sorted(
        f"{file.parent.name}/{file.name} {hashlib.sha256(file.read_bytes()).hexdigest()}\n"
        for file in folder.rglob("*")
        if file.is_file()
    )
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def _is_filled(folder: Path) -> bool:
    return folder.is_dir() and any(folder.iterdir())


def _size(archive: Path) -> int:
    return archive.stat().st_size if archive.is_file() else 0


def _download(entry: Entry, archive: Path, folder: Path) -> None:
    """Fill the folder. The archive is kept only if it is unfinished, or the disk fills up."""
    resumed = _size(archive) > 0
    _fetch(entry.address, archive)
    try:
        with whole_folder(folder) as unpacked:
            _unpack(entry, archive, unpacked)
            if digest(unpacked) != entry.digest:
                raise zipfile.BadZipFile("they differ from the catalogue's digest")
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        archive.unlink()
        if resumed:  # The part kept may have been of another archive.
            return _download(entry, archive, folder)
        raise InputError(
            f"{entry.address} does not hold the expected photos and labels of {entry.name} ({error}); "
            f"try again, {_OWN_COPY}"
        ) from error
    archive.unlink()


def _fetch(address: str, archive: Path) -> None:
    """Complete the archive, trying again for as long as each try brings it further."""
    while True:
        had = _size(archive)
        try:
            return _fetch_rest(address, archive)
        except (OSError, HTTPException) as error:
            if (
                isinstance(error, HTTPError)
                and error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE
                and had
            ):
                return None  # Nothing was missing.
            if _size(archive) <= had:
                raise


def _fetch_rest(address: str, archive: Path) -> None:
    had = _size(archive)
    request = urllib.request.Request(address, headers={"Range": f"bytes={had}-"} if had else {})
    with urllib.request.urlopen(request, timeout=60) as response:
        # A server may ignore the range, and send all.
        mode = "ab" if response.status == HTTPStatus.PARTIAL_CONTENT else "wb"
        with archive.open(mode) as file, progress("Downloading", response.length) as bar:
            while chunk := response.read1(2**20):
                bar.advance(file.write(chunk))
        if response.length:
            raise ConnectionError(f"the connection closed with {response.length:,} bytes to go")


def _unpack(entry: Entry, archive: Path, folder: Path) -> None:
    with zipfile.ZipFile(archive) as files:
        wanted = [
            name
            for name in files.namelist()
            if re.match(entry.folder, name)
            and (entry.key(entry.photos, f"/{name}") or entry.key(entry.labels, f"/{name}"))
        ]
        files.extractall(folder, wanted)
