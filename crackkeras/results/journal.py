"""The one writer of an output folder: its lock, its settings and its results.jsonl."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from crackkeras.errors import InputError
from crackkeras.media.files import PARTIAL, replacing
from crackkeras.results.folder import (
    DETAILS,
    FORMAT,
    MASKS,
    RESULTS,
    RUN,
    SUMMARIES,
    Record,
    files_of,
    read_records,
    read_run,
)


@contextmanager
def claim(out: Path, run: dict[str, Any]) -> Iterator[None]:
    """Hold a folder for one run. It must be new, or made with the same `model` and `settings`."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        lock = FileLock(out / ".lock", timeout=0).acquire()
    except Timeout as error:
        raise InputError(
            f"{out} is being written by another run; wait for it, or choose another --out"
        ) from error
    except OSError as error:
        raise InputError(f"{out} cannot be written ({error.strerror}); choose another --out") from error
    with lock:
        text = json.dumps({"format": FORMAT, **run}, indent=2) + "\n"
        _check_folder(out, json.loads(text))
        with replacing(out / RUN) as partial:
            partial.write_text(text, encoding="utf-8")
        (out / RESULTS).touch()
        yield


def append(out: Path, record: Record) -> None:
    """Add a record. Its files are complete by now, so a record never stands for half a result."""
    with (out / RESULTS).open("ab") as file:
        file.write(_line(record))


def rewrite(out: Path, keep: Callable[[Record], bool] = lambda _: True) -> None:
    """Leave one whole line for each record kept, in order, and remove the files of the others."""
    with replacing(out / RESULTS) as partial, partial.open("wb") as file:
        for record in read_records(out):
            if keep(record):
                file.write(_line(record))
                continue
            for name in files_of(record):
                (out / name).unlink(missing_ok=True)
                with suppress(OSError):
                    (out / name).parent.rmdir()


def sweep(out: Path) -> None:
    """Remove the half-written files of a run or a worker that was killed."""
    for pattern in ("", f"{MASKS}/**/", f"{DETAILS}/**/"):
        for path in out.glob(f"{pattern}.*{PARTIAL}*"):
            path.unlink(missing_ok=True)


def _line(record: Record) -> bytes:
    return json.dumps(record, allow_nan=False).encode() + b"\n"


def _check_folder(out: Path, wanted: dict[str, Any]) -> None:
    if not (out / RUN).exists():
        for name in (RESULTS, MASKS, DETAILS, *SUMMARIES):
            if (out / name).exists():
                raise InputError(
                    f"{out / name} is already there and would be overwritten; choose another --out"
                )
        return
    try:
        found = read_run(out)
        if (stored := found["format"]) == FORMAT:
            before, now = _terms(found), _terms(wanted)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{out / RUN} is not from crackkeras, or is damaged; choose another --out"
        ) from error
    if stored != FORMAT:
        raise InputError(
            f"{out / RUN} has format {stored!r}, not {FORMAT}; upgrade crackkeras or choose another --out"
        )
    changes = [
        f"{key} was {before.get(key)}, now {now.get(key)}"
        for key in before | now
        if before.get(key) != now.get(key)
    ]
    if changes and any(record["status"] == "ok" for record in read_records(out)):
        raise InputError(f"{out} holds results made another way ({'; '.join(changes)}); choose another --out")


def _terms(run: dict[str, Any]) -> dict[str, Any]:
    """What must not change between runs. A model is known by its checksum, wherever it lies."""
    return {"the model's checksum": run["model"] and run["model"]["checksum"][:16], **run["settings"]}
