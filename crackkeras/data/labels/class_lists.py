"""Files that say which number or colour in a mask is which class."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from crackkeras.data.labels.pairing import Listing, grouped
from crackkeras.data.labels.shapes import class_values, is_background, reading
from crackkeras.errors import InputError
from crackkeras.media.masks import read_mask

_NAMES = (
    "labelmap.txt",
    "class_names.txt",
    "label_names.txt",
    "classes.txt",
    "_classes.csv",
    "class_dict.csv",
)


def crack_labels(listing: Listing, masks: Sequence[Path]) -> Mapping[Path, str | None]:
    """Each mask's `crack_label`, from its own list of classes. It is "" if that list has no crack."""
    root, given = listing.root, listing.crack_label
    if not (lists := [file for file in listing.files if file.name.lower() in _NAMES]):
        return dict.fromkeys(masks, given)
    own, classes = listing.nearest(masks, lists), {}
    for file in set(own.values()):
        with reading(root / file, "a list of classes"):
            classes[file] = _numbers_by_name((root / file).read_text("utf-8-sig").splitlines())
    try:
        values = class_values(
            {name for listed in classes.values() for name in listed}, given, root / lists[0]
        )
    except InputError:
        if given is None:
            raise
        return dict.fromkeys(masks, given)  # It may be a number or a colour.

    def label(file: Path, alike: Sequence[Path]) -> str | None:
        listed = classes[file]
        cracks = [place for place, name in enumerate(listed) if values.get(name) == 1]
        if len(cracks) == 1 and listed.keys() <= values.keys():
            return None  # With one class, the masks speak for themselves, even if they hold 255 and not 1.
        numbers = list(listed.values())
        if cracks and not any(numbers) and not any(map(is_background, listed)):
            # The list leaves the ground out, or has it first under a name of its own.
            if cracks[0] and not any(_holds(root / mask, len(listed)) for mask in alike):
                raise InputError(
                    f"{root / file} does not say whether its first class is 0 or 1 in the masks; "
                    "make its first line `background`, or give --crack-label the crack's number"
                )
            numbers = [[place + 1] for place in range(len(listed))]
        return ",".join(_mark(numbers[place], place) for place in cracks)

    labels = {file: label(file, alike) for file, alike in grouped(masks, own.__getitem__).items()}
    return {mask: labels[own[mask]] for mask in masks}


def _numbers_by_name(lines: Sequence[str]) -> dict[str, list[int]]:
    """Read `crack`, `crack:128,0,0::` (CVAT), `1,crack` (Roboflow) or `crack,128,0,0` on each line."""
    rows = []
    for line in lines:
        cells = [cell for part in re.split(r"[,;:\t]", line) if (cell := part.strip().strip('"'))]
        numbers = [int(float(cell)) for cell in cells if re.fullmatch(r"\d+(\.0*)?", cell)]
        names = [cell for cell in cells if not re.fullmatch(r"\d+(\.0*)?", cell)]
        if cells and not line.startswith("#") and cells != ["__ignore__"]:
            rows.append((names[0] if names else "", numbers))
    if any(numbers for _, numbers in rows):
        rows = rows[next(place for place, (_, numbers) in enumerate(rows) if numbers) :]  # Less its heading.
        if bare := [name for name, numbers in rows if not numbers]:
            raise ValueError(f"{bare[0]!r} has no number")
    if not rows:
        raise ValueError("it is empty")
    return dict(rows)


def _mark(numbers: Sequence[int], place: int) -> str:
    if numbers[2:]:
        return "#{:02x}{:02x}{:02x},{}".format(*numbers[-3:], place)
    return str(numbers[0] if numbers else place)


def _holds(mask: Path, number: int) -> bool:
    with suppress(InputError):
        return bool(read_mask(mask, crack_label=number).cracks)
    return False
