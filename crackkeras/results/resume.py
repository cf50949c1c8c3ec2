"""Setting a folder's earlier results against the inputs of a new run."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from crackkeras.media.outputs import MASKS
from crackkeras.results import journal
from crackkeras.results.folder import read_records
from crackkeras.results.paths import located, stored
from crackkeras.results.records import Record
from crackkeras.results.sources import Source, content_of, give_slots, part_names


@dataclass(slots=True)
class _Earlier:
    """What the records say of one input: the frames `done` (None for a still) of the number `expected`."""

    path: Path
    stamp: str
    digest: str | None
    slot: str
    done: set[int | None] = field(default_factory=set)
    expected: int | None = None


@dataclass(frozen=True)
class Plan:
    """What a run has to do.

    Attributes:
        todo: The inputs that are new, changed, failed or unfinished.
        frames_done: For an unfinished video, by name, the frames that need no second look.
        skipped: How many inputs are done already.
        others: How many inputs of earlier runs are not among this one's. Their results stay.
    """

    todo: list[Source]
    frames_done: dict[str, set[int | None]]
    skipped: int
    others: int


def plan_run(out: Path, sources: Sequence[Source]) -> Plan:
    """Decide what to do, and clear the folder of every result that no longer holds."""
    earlier, sources = _read_earlier(out), part_names(sources)
    stamps = {source.path: source.stamp() for source in sources} if earlier else {}
    earlier = _follow_moves(earlier, sources, stamps)
    named = {source.name: source for source in _recognise(sources, earlier, stamps)}
    contents = {content_of(stamp) for stamp in stamps.values()}

    def holds(name: str, past: _Earlier) -> bool:
        if (source := named.get(name)) is None:
            # Under its old name, a renamed file would be counted twice.
            return content_of(past.stamp) not in contents or past.path.exists()
        # A copy or a sync changes the date alone. Only then is the whole file read.
        stamp = stamps[source.path]
        is_alike = content_of(stamp) == content_of(past.stamp)
        return stamp == past.stamp or (is_alike and source.digests()[0] == past.digest)

    valid = {name: past for name, past in earlier.items() if holds(name, past)}

    def keep(record: Record) -> bool:
        path, photo = located(out, record.source), record.photo and located(out, record.photo)
        if source := named.get(record.image):
            path, photo, record.stamp = source.path, photo and source.photo, stamps.get(source.path, "")
        record.source, record.photo = stored(out, path), stored(out, photo) if photo else None
        if record.status != "ok":
            return source is None and path.is_file()
        return record.image in valid and record.frame in valid[record.image].done

    journal.rewrite(out, keep)
    slots = {name: past.slot for name, past in earlier.items() if name in valid or name in named}
    unfinished = {name: past.done for name, past in valid.items() if len(past.done) != past.expected}
    placed = give_slots([named[name] for name in sorted(named)], slots)
    todo = [source for source in placed if source.name not in valid or source.name in unfinished]
    others = sum(bool(past.done) for name, past in valid.items() if name not in named)
    return Plan(todo, unfinished, len(named) - len(todo), others)


def _follow_moves(
    earlier: dict[str, _Earlier], sources: Sequence[Source], stamps: dict[Path, str]
) -> dict[str, _Earlier]:
    """A file that is unchanged shows where its folder went, and so where its changed neighbours are.

    An input whose name changes by that is left out, to be done again under the new one.
    """
    now = {(path.name, content_of(stamp)): path for path, stamp in stamps.items()}
    gone = {
        name: past for name, past in earlier.items() if past.path not in stamps and not past.path.exists()
    }
    moves: dict[Path, Path] = {}
    for past in gone.values():
        old, new = past.path, now.get((past.path.name, content_of(past.stamp)))
        while new and old.name and old.name == new.name:
            moves[old := old.parent] = new = new.parent
    names = {source.path: source.name for source in sources}
    taken = {past.path for past in earlier.values()}
    followed = dict(earlier)
    for name, past in gone.items():
        folder = next((folder for folder in past.path.parents if folder in moves), None)
        if folder and (path := moves[folder] / past.path.relative_to(folder)) in names and path not in taken:
            if names[path] == name:
                followed[name] = replace(past, path=path)
            else:
                del followed[name]
    return followed


def _recognise(
    sources: Sequence[Source], earlier: dict[str, _Earlier], stamps: dict[Path, str]
) -> list[Source]:
    """An input goes on under an earlier name if it is at the same path, or has the same name and content.

    Any other is a stranger, such as IMG_0001.JPG from a second card, and may not take that name.
    """
    names = {past.path: name for name, past in earlier.items()}
    known = {names[source.path]: source for source in sources if source.path in names}
    strangers = []
    for source in sources:
        if source.path in names:
            continue
        past = None if source.name in known else earlier.get(source.name)
        if past and content_of(past.stamp) == content_of(stamps[source.path]):
            known[source.name] = source
        else:
            strangers.append(source)
    return [replace(source, name=name) for name, source in known.items()] + part_names(strangers, earlier)


def _read_earlier(out: Path) -> dict[str, _Earlier]:
    earlier: dict[str, _Earlier] = {}
    for record in read_records(out):
        if record.mask is None:
            continue
        slot = record.mask.removeprefix(f"{MASKS}/").rpartition("." if record.frame is None else "/")[0]
        first = _Earlier(located(out, record.source), record.stamp, record.digest, slot)
        past = earlier.setdefault(record.image, first)
        # A power cut can leave a file empty although its record was written.
        if all((out / name).is_file() and (out / name).stat().st_size for name in record.files):
            past.done.add(record.frame)
        past.expected = 1 if record.frame is None else record.frames_taken or past.expected
    return earlier
