"""Setting a folder's earlier results against the inputs of a new run."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from crackkeras.results import journal
from crackkeras.results.folder import MASKS, read_records
from crackkeras.results.records import Record
from crackkeras.results.sources import Source, content_of, give_slots, part_names


@dataclass(slots=True)
class _Earlier:
    """What the records say of one input: the frames `done` (None for a still) of the number `expected`."""

    path: str
    stamp: str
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
    earlier = _read_earlier(out)
    stamps = {source.path: source.stamp() for source in sources} if earlier else {}
    named = {source.name: source for source in _recognise(part_names(sources), earlier, stamps)}
    contents = {content_of(stamp) for stamp in stamps.values()}

    def holds(name: str, past: _Earlier) -> bool:
        if name in named:
            return past.stamp == stamps[named[name].path]
        # Under its old name, a renamed file would be counted twice.
        return content_of(past.stamp) not in contents or Path(past.path).exists()

    valid = {name: past for name, past in earlier.items() if holds(name, past)}

    def keep(record: Record) -> bool:
        if record.status != "ok":
            return record.image not in named and Path(record.source).is_file()
        return record.image in valid and record.frame in valid[record.image].done

    journal.rewrite(out, keep)
    slots = {name: past.slot for name, past in earlier.items() if name in valid or name in named}
    unfinished = {name: past.done for name, past in valid.items() if len(past.done) != past.expected}
    placed = give_slots([named[name] for name in sorted(named)], slots)
    todo = [source for source in placed if source.name not in valid or source.name in unfinished]
    others = sum(bool(past.done) for name, past in valid.items() if name not in named)
    return Plan(todo, unfinished, len(named) - len(todo), others)


def _recognise(sources: list[Source], earlier: dict[str, _Earlier], stamps: dict[Path, str]) -> list[Source]:
    """An input goes on under an earlier name if it is at the same path, or has the same name and content.

    Any other is a stranger, such as IMG_0001.JPG from a second card, and may not take that name.
    """
    names = {past.path: name for name, past in earlier.items()}
    known = {names[str(source.path)]: source for source in sources if str(source.path) in names}
    strangers = []
    for source in sources:
        if str(source.path) in names:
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
        mask = record.mask.removeprefix(f"{MASKS}/")
        slot = mask.rpartition("." if record.frame is None else "/")[0]
        past = earlier.setdefault(record.image, _Earlier(record.source, record.stamp, slot))
        # A power cut can leave a file empty although its record was written.
        if all((out / name).is_file() and (out / name).stat().st_size for name in record.files):
            past.done.add(record.frame)
        past.expected = 1 if record.frame is None else record.frames_taken or past.expected
    return earlier
