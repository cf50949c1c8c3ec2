"""What a person has decided about a run's photos. docs/review.md describes `decisions.jsonl`.

Lines are only ever added, each under a lock and synced, so neither a kill nor a second writer loses one.
"""

import json
import os
import uuid
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import msgspec
from filelock import FileLock
from msgspec import Struct

from crackkeras.errors import InputError
from crackkeras.results.folder import DECISIONS, from_line
from crackkeras.results.records import Key, Record
from crackkeras.results.sources import file_digest

FORMAT = 1

Point = tuple[float, float]
Kind = Literal["accept", "reject", "cut", "exclude", "add", "scale", "gauge", "note", "check", "undo"]


class Decision(Struct, kw_only=True, omit_defaults=True, frozen=True, gc=False):
    """One decision, as a place in a picture.

    Attributes:
        size, digests: What tells the picture from another of its name: of its file, and of its preview.
        lines: The centrelines that it is about, a region's outline, a ruler's ends, or one point.
        width_px: How wide the mark along the lines is.
        anchor: That mark's widest place and length, by which it is known at once while it is unchanged.
            For a "check", the mask's number of pixels.
        undoes: The `id` of the decision that an "undo" takes back.
    """

    format: Literal[1]
    id: str
    time: str
    kind: Kind
    image: str
    frame: int | None = None
    size: tuple[int, int]
    digests: tuple[str, ...] = ()
    lines: tuple[tuple[Point, ...], ...] = ()
    width_px: float = 0
    anchor: tuple[float, ...] = ()
    mm: float = 0
    text: str = ""
    undoes: str = ""

    @property
    def key(self) -> Key:
        return self.image, self.frame


def new_decision(out: Path, record: Record, kind: Kind, **fields: Any) -> Decision:
    digests = record.photo_digest, record.preview and file_digest(out / record.preview)
    picture = {"image": record.image, "frame": record.frame, "size": (record.width, record.height)}
    whole = {"format": FORMAT, **_fresh(), "kind": kind, "digests": list(filter(None, digests))}
    return msgspec.convert(whole | picture | fields, Decision)


def undoing(decision: Decision) -> Decision:
    return msgspec.structs.replace(decision, **_fresh(), kind="undo", undoes=decision.id, lines=(), text="")


def _fresh() -> dict[str, str]:
    return {"id": uuid.uuid4().hex[:16], "time": datetime.now().astimezone().isoformat(timespec="seconds")}


class Log:
    """A folder's decisions, as of the last `refresh`.

    Attributes:
        entries: Every line in order, with those that undo and those undone.
    """

    def __init__(self, out: Path) -> None:
        self._out = out
        self._start_again(None)
        self.refresh()

    def refresh(self) -> None:
        """Read what has been added since, by whomever."""
        path = self._out / DECISIONS
        status = path.stat() if path.is_file() else None
        if status is None or status.st_ino != self._inode or status.st_size < self._offset:
            self._start_again(status and status.st_ino)
        if status is None:
            return
        with path.open("rb") as file:
            file.seek(self._offset)
            for line in file:
                try:
                    self._take(from_line(line, Decision))
                except msgspec.ValidationError as error:
                    fix = "upgrade crackkeras" if "$.format" in str(error) else "mend or delete that line"
                    raise InputError(
                        f"{path}, after {len(self.entries)} decisions: {error}; {fix}"
                    ) from error
                except ValueError:  # Torn by a kill, and so never confirmed; or being written just now.
                    if not line.endswith(b"\n"):
                        return
                self._offset += len(line)

    def add(self, decisions: Iterable[Decision]) -> None:
        """Save decisions. They are on the disk when this returns."""
        lines = b"".join(json.dumps(msgspec.to_builtins(one)).encode() + b"\n" for one in decisions)
        try:
            with FileLock(self._out / ".decisions.lock"), (self._out / DECISIONS).open("a+b") as file:
                file.seek(max(file.tell() - 1, 0))
                file.write(lines if file.read(1) in (b"", b"\n") else b"\n" + lines)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise InputError(f"{self._out / DECISIONS} cannot be written ({error.strerror})") from error
        self.refresh()

    def standing(self) -> list[Decision]:
        """Those that have not been undone, in order."""
        return [entry for entry in self.entries if self._stands(entry)]

    def history(self, record: Record) -> list[Decision]:
        """The entries about a record's picture, under its own name or that of a copy or a renamed file."""
        if not self.entries or record.status != "ok":
            return []
        names = [record.key, (record.copy_of or record.image, record.frame)]
        names += [key for key in self._names.get(record.photo_digest, ()) if key[1] == record.frame]
        found = [self.entries[at] for at in sorted({at for key in names for at in self._places.get(key, ())})]
        found = [entry for entry in found if entry.size == (record.width, record.height)]
        own = {record.photo_digest}
        # Tagging a photo changes its file, but not its preview.
        if record.preview and any(own.isdisjoint(entry.digests) for entry in found):
            own.add(file_digest(self._out / record.preview))
        return [e for e in found if not (e.digests and record.preview and own.isdisjoint(e.digests))]

    def about(self, record: Record) -> list[Decision]:
        """Those of its `history` that stand."""
        return [entry for entry in self.history(record) if self._stands(entry)]

    def __contains__(self, decision: Decision) -> bool:
        return decision.id in self._ids

    def _stands(self, entry: Decision) -> bool:
        return entry.kind != "undo" and entry.id not in self._undone

    def _take(self, entry: Decision) -> None:
        if entry in self:
            return
        self._ids.add(entry.id)
        self._undone.add(entry.undoes)
        self._places[entry.key].append(len(self.entries))
        for digest in entry.digests:
            self._names[digest].add(entry.key)
        self.entries.append(entry)

    def _start_again(self, inode: int | None) -> None:
        self.entries: list[Decision] = []
        self._inode, self._offset = inode, 0
        self._ids, self._undone = set[str](), set[str]()
        self._places: dict[Key, list[int]] = defaultdict(list)
        self._names: dict[str | None, set[Key]] = defaultdict(set)
