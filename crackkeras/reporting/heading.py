"""Whose survey it is. The folder keeps this, so that every later report says the same."""

import json
from pathlib import Path

from crackkeras.errors import InputError, check_kinds
from crackkeras.media.files import replacing
from crackkeras.media.outputs import DETAILS
from crackkeras.results.folder import from_line

_HEADING = f"{DETAILS}/.heading.json"


def read_heading(out: Path) -> dict[str, str]:
    try:
        return from_line((out / _HEADING).read_bytes(), dict[str, str])
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise InputError(f"{out / _HEADING} is damaged; delete it") from error


def update_heading(out: Path, **fields: str | None) -> None:
    """Change the fields that are not None."""
    check_kinds(str, "text", **fields)
    if given := {name: text.strip() for name, text in fields.items() if text is not None}:
        with replacing(out / _HEADING) as partial:
            partial.write_text(json.dumps(read_heading(out) | given), encoding="utf-8")
