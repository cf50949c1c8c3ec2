"""What the user must hear of a folder when a run ends, whichever run it came from."""

from collections import defaultdict
from pathlib import Path

from crackkeras.bars import say
from crackkeras.results.folder import read_records
from crackkeras.results.sources import file_digest

_MOST_NAMED = 20


def give_notices(out: Path, *, resumed: bool) -> None:
    """Name the pictures that are unusable, are copies, have marks in doubt, or have an edited mask."""
    notices: dict[str, list[str]] = defaultdict(list)
    remeasure = f"Masks edited since they were measured (run `crackkeras measure` on {out.name})"
    for record in read_records(out):
        name = record.image if record.frame is None else f"{record.image} frame {record.frame}"
        if record.unusable:
            notices["Too poor to judge"].append(f"{name} ({record.unusable})")
        if record.copy_of:
            notices["Counted once"].append(f"{name} (the same as {record.copy_of})")
        if record.doubtful or (record.doubtful is None and record.doubtful_masks):
            notices["Marks in doubt, which are not counted, in"].append(name)
        if resumed and record.mask and record.mask_digest not in (None, file_digest(out / record.mask)):
            notices[remeasure].append(name)
    for words, names in notices.items():
        more = f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
        say(f"{words}: {', '.join(names[:_MOST_NAMED])}{more}")
