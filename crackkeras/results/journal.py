"""The one writer of an output folder: its lock, its settings and its results.jsonl."""

import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock, Timeout

from crackkeras.errors import InputError
from crackkeras.media.files import PARTIAL, replacing
from crackkeras.media.outputs import DETAILS, MASKS, RESULTS, RUN
from crackkeras.results.edits import discard
from crackkeras.results.folder import SUMMARIES, UNFINISHED, read_records, read_run
from crackkeras.results.records import Record, Run


def hold(out: Path) -> AbstractContextManager[object]:
    """Keep other writers out of a folder."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        return FileLock(out / ".lock", timeout=0).acquire()
    except Timeout as error:
        raise InputError(f"{out} is being written by another run; wait for it to end") from error
    except OSError as error:
        raise InputError(f"{out} cannot be written ({error.strerror}); choose another --out") from error


@contextmanager
def claim(out: Path, run: Run) -> Iterator[None]:
    """Hold a folder for one run. It must be new, or made with the same `model` and `settings`."""
    with hold(out):
        text = json.dumps(msgspec.to_builtins(run), indent=2) + "\n"
        _check_folder(out, msgspec.convert(json.loads(text), Run))
        with replacing(out / RUN) as partial:
            partial.write_text(text, encoding="utf-8")
        (out / RESULTS).touch()
        yield


def append(out: Path, record: Record) -> None:
    """Add a record. Its files are complete by now, so a record never stands for half a result."""
    with (out / RESULTS).open("ab") as file:
        file.write(_line(record))


def rewrite(out: Path, keep: Callable[[Record], bool] = lambda _: True) -> None:
    """Leave one whole line for each record kept, in order, and remove the files of the others.

    `keep` may change the record. Of pictures that are the same, all but the first get a `copy_of`.
    """
    firsts: dict[object, str] = {}
    with replacing(out / RESULTS) as partial, partial.open("wb") as file:
        for record in read_records(out):
            if keep(record):
                # Blank masks are all the same, and say nothing of their photos.
                if record.mask_digest and record.frame is None and (record.photo_digest or record.crack_px):
                    look = record.photo_digest, record.mask_digest, repr(record.scale)
                    first = firsts.setdefault(look, record.image)
                    record.copy_of = None if first == record.image else first
                file.write(_line(record))
                continue
            if record.mask:
                discard(out, record.mask, record.mask_digest)
            for name in record.files:
                (out / name).unlink(missing_ok=True)
                with suppress(OSError):
                    (out / name).parent.rmdir()


def sweep(out: Path) -> None:
    """Remove the half-written files of a run or a worker that was killed."""
    shutil.rmtree(out / UNFINISHED, ignore_errors=True)
    for pattern in ("", f"{MASKS}/**/", f"{DETAILS}/**/"):
        for path in out.glob(f"{pattern}.*{PARTIAL}*"):
            path.unlink(missing_ok=True)


def _line(record: Record) -> bytes:
    return json.dumps(msgspec.to_builtins(record), allow_nan=False).encode() + b"\n"


def _check_folder(out: Path, wanted: Run) -> None:
    if not (out / RUN).exists():
        for name in (RESULTS, MASKS, DETAILS, UNFINISHED, *SUMMARIES):
            if (out / name).exists():
                raise InputError(
                    f"{out / name} is already there and would be overwritten; choose another --out"
                )
        return
    before, now = _terms(read_run(out)), _terms(wanted)
    changes = [
        f"{key} was {before.get(key)}, now {now.get(key)}"
        for key in before | now
        if before.get(key) != now.get(key)
    ]
    if changes and any(record.status == "ok" for record in read_records(out)):
        raise InputError(f"{out} holds results made another way ({'; '.join(changes)}); choose another --out")


def _terms(run: Run) -> dict[str, Any]:
    """What must not change between runs. A model is known by its checksum, wherever it lies."""
    return {"the model's checksum": run.model and run.model.checksum[:16], **run.settings}
