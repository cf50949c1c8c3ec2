"""`crackkeras data`: get, check, split and convert labelled sets."""

import json
import sys
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from crackkeras.cli.audit_lines import audit_lines, section
from crackkeras.data.sets.catalogue import CATALOGUE
from crackkeras.errors import InputError

data = Typer(help="Get, check, split and convert labelled sets.", no_args_is_help=True)

Folder = Annotated[Path, Argument(help="Photos with masks, or with LabelMe, COCO, YOLO or CVAT labels.")]
CrackLabel = Annotated[
    str | None, Option(help="Which class is crack: a name, a number or a colour, or several with commas.")
]


class Format(StrEnum):
    MASKS = "masks"
    LABELME = "labelme"
    COCO = "coco"


@data.command()
def get(
    name: Annotated[str, Argument(help=f"One of {', '.join(CATALOGUE)} and rendered.")],
    data_dir: Annotated[
        Path | None, Option(help="Where sets are kept; by default $CRACKKERAS_DATA or ~/.cache/crackkeras.")
    ] = None,
) -> None:
    """Download and verify a public set, and print its folder."""
    from crackkeras.data.cache import cache_folder
    from crackkeras.data.sets import download
    from crackkeras.data.sets.loading import RENDERED, open_set

    if name == RENDERED:
        open_set(name, data_dir=data_dir)
        print((data_dir or cache_folder()) / name)
    elif name in CATALOGUE:
        print(download.get(CATALOGUE[name], data_dir))
    else:
        raise InputError(f"there is no set named {name!r}; choose from {', '.join([*CATALOGUE, RENDERED])}")


@data.command()
def check(
    folder: Folder,
    crack_label: CrackLabel = None,
    against: Annotated[
        list[str] | None, Option(metavar="NAME|DIR", help="Also look for the test photos of this set.")
    ] = None,
    sheet: Annotated[Path, Option(help="Where the contact sheet goes.")] = Path("contact-sheet.png"),
    as_json: Annotated[bool, Option("--json", help="Print every finding as JSON.")] = False,
) -> None:
    """Say how a folder is read, and find bad files and leaks between splits (exit status 1)."""
    from crackkeras.data.audit.checks import audit_folder
    from crackkeras.data.audit.sheet import check_place, write_sheet
    from crackkeras.results.corrections import load_dataset

    check_place(sheet, folder)
    others = [load_dataset(other) for other in against or []]
    audit = audit_folder(folder, crack_label=crack_label, against=others)
    print(json.dumps(audit.to_json(), indent=2) if as_json else "\n".join(audit_lines(audit)))
    if audit.splits:
        try:
            write_sheet(sheet, audit)
            _tell(f"Contact sheet: {sheet}")
        except OSError as error:
            _tell(f"{sheet} cannot be written ({error.strerror}); give another place with --sheet")
    raise Exit(bool(audit.problems or audit.leaks))


@data.command()
def split(
    folder: Folder,
    seed: Annotated[int, Option(help="Another seed gives another split.")] = 0,
    val: Annotated[float, Option(help="The share of photos for validation.")] = 0.15,
    test: Annotated[float, Option(help="The share of photos for the test.")] = 0.15,
    afresh: Annotated[bool, Option("--afresh", help="Set aside the splits that the folder has.")] = False,
    crack_label: CrackLabel = None,
) -> None:
    """Split a folder by source photo, and record the split in its splits.json. No photo is moved."""
    from crackkeras.data.dataset import SPLITS
    from crackkeras.data.labels.folders import read_folder
    from crackkeras.data.labels.split_record import write_splits
    from crackkeras.data.sets.splits import ensure_splits

    dataset = read_folder(folder, crack_label=crack_label, unsplit=afresh)
    if dataset.val:
        _tell(f"{folder} is already split, and stays so; --afresh would split it again")
    else:
        dataset = ensure_splits(dataset, seed, val=val, test=test)
        _tell(f"Recorded in {write_splits(folder, dataset, seed)}")
    for name in SPLITS:
        examples = getattr(dataset, name)
        print(f"{name}: {len(examples)} photos from {len({one.group for one in examples})} source photos")


@data.command()
def convert(
    folder: Annotated[Path, Argument(help="A labelled folder, or the output folder of `predict`.")],
    out: Annotated[Path, Argument(help="A new or empty folder.")],
    to: Annotated[Format, Option("--to", "--format", help="The labels to write.")] = Format.MASKS,
    photos: Annotated[
        Path | None, Option(help="For `predict` output: the photos' folder, if it has moved.")
    ] = None,
    crack_label: CrackLabel = None,
) -> None:
    """Write a folder's photos and labels as plain masks, LabelMe or COCO."""
    from crackkeras.data.labels.convert import write_dataset
    from crackkeras.data.labels.folders import take_inventory
    from crackkeras.results.corrections import export_run, stands_for_its_masks

    failed: list[str] = []
    notes: Sequence[object]
    if stands_for_its_masks(folder, crack_label):
        dataset, failed = export_run(folder, out, to.value, photos)
        notes = failed
    elif photos:
        raise InputError(
            f"{folder} is a labelled folder; --photos is only for the output folder of `predict`"
        )
    elif out.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{out} is inside {folder}, which would then hold each photo twice; choose another")
    else:
        inventory = take_inventory(folder, crack_label=crack_label, strict=True)
        dataset, notes = inventory.dataset, inventory.notes
        write_dataset(dataset, out, to.value)
    for line in section("Passed over", notes):
        _tell(line)
    _tell(f"Wrote {len(dataset.train + dataset.val + dataset.test)} photos and their labels to {out}")
    raise Exit(bool(failed))


def _tell(line: str) -> None:
    print(line, file=sys.stderr)
