"""Fetching a catalogued set into the local cache, whole or not at all."""

import hashlib
import re
import sys
import tempfile
import urllib.request
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path

from rich.console import Console
from rich.progress import DownloadColumn, Progress

from crackkeras.data.cache import cache_folder
from crackkeras.data.sets.catalogue import Entry
from crackkeras.errors import InputError


def get(entry: Entry, parent: Path | None = None) -> Path:
    """Return the set's folder under `parent`, downloading it first if it is not there."""
    folder = (parent or cache_folder()) / entry.name
    if folder.is_dir() and any(folder.iterdir()):
        return folder
    whose = "its publisher" if entry.published else "a pinned copy, as the publisher has no plain address"
    print(f"{entry.credit}. Terms: {entry.terms}.", file=sys.stderr)
    print(f"Downloading {entry.name} from {whose}: {entry.address}", file=sys.stderr)
    with whole_folder(folder) as unpacked:
        archive = unpacked.with_name("archive.zip")
        try:
            _fetch(entry.address, archive)
            _unpack(entry, archive, unpacked)
        except (OSError, HTTPException, zipfile.BadZipFile) as error:
            raise InputError(
                f"could not get {entry.name} from {entry.address} ({error}); "
                "try again, or pass a copy of your own with --data-dir"
            ) from error
        if digest(unpacked) != entry.digest:
            raise InputError(
                f"{entry.address} does not hold the expected photos and labels of {entry.name}; "
                "try again, or pass a copy of your own with --data-dir"
            )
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


def _fetch(address: str, archive: Path) -> None:
    bar = Progress(*Progress.get_default_columns(), DownloadColumn(), console=Console(stderr=True))
    with urllib.request.urlopen(address, timeout=60) as response, archive.open("wb") as file, bar:
        task = bar.add_task("Downloading", total=response.length)
        while chunk := response.read(2**20):
            bar.advance(task, file.write(chunk))


def _unpack(entry: Entry, archive: Path, folder: Path) -> None:
    with zipfile.ZipFile(archive) as files:
        wanted = [
            name
            for name in files.namelist()
            if re.match(entry.folder, name)
            and (entry.key(entry.photos, f"/{name}") or entry.key(entry.labels, f"/{name}"))
        ]
        files.extractall(folder, wanted)
