"""Nothing that a person has changed in a run's folder is deleted: it is moved to `details/edited/`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from crackkeras.bars import say
from crackkeras.media.files import replacing
from crackkeras.media.outputs import DETAILS
from crackkeras.results.folder import SUMMARIES
from crackkeras.results.sources import file_digest

EDITED = f"{DETAILS}/edited"
# The digests of the tables and the report, or null while they are written.
_WRITTEN = f"{DETAILS}/.summaries.json"


def discard(out: Path, name: str, digest: str | None) -> None:
    """Delete a file if it still has the digest that it was written with, and else move it aside."""
    path = out / name
    if path.is_file() and path.stat().st_size and (found := file_digest(path)) != digest:
        kept = out / EDITED / Path(name).with_suffix(f".{found[:8]}{path.suffix}")
        kept.parent.mkdir(parents=True, exist_ok=True)
        path.replace(kept)
        say(f"{name} {'was' if digest else 'may have been'} edited, and is kept as {kept.relative_to(out)}")
    path.unlink(missing_ok=True)


@contextmanager
def sparing(out: Path, name: str) -> Iterator[None]:
    """Keep a file that no record stands for, unless the block writes the very same again."""
    path = out / name
    before = path.read_bytes() if path.is_file() else None
    yield
    if before and before != (after := path.read_bytes()):
        path.write_bytes(before)
        discard(out, name, None)
        path.write_bytes(after)


def clear_summaries(out: Path) -> None:
    """Take away the tables and the report."""
    try:
        written = json.loads((out / _WRITTEN).read_bytes())
    except FileNotFoundError, ValueError:
        written = {}
    for name in SUMMARIES:
        if written is None:
            (out / name).unlink(missing_ok=True)
        else:
            discard(out, name, written.get(name))


@contextmanager
def new_summaries(out: Path) -> Iterator[None]:
    """Make way for the tables and the report that the block writes, and note how they then stand."""

    def note(written: dict[str, str] | None) -> None:
        with replacing(out / _WRITTEN) as partial:
            partial.write_text(json.dumps(written), encoding="utf-8")

    clear_summaries(out)
    note(None)
    yield
    note({name: file_digest(out / name) for name in SUMMARIES if (out / name).is_file()})
