"""A contact sheet, to see at a glance whether labels sit on their cracks."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

from crackkeras.data.audit.checks import Audit, Checked
from crackkeras.data.dataset import SPLITS
from crackkeras.data.labels.folders import CONTACT_SHEET
from crackkeras.errors import InputError
from crackkeras.media.files import replacing
from crackkeras.media.masks import VOID
from crackkeras.media.photos import read_photo

COLUMNS, SAMPLES, LEAKS = 6, 18, 6
CELL, GAP, CAPTION = 260, 8, 36
_NOTE = "crackkeras contact sheet"
_TINTS = {VOID: (86, 180, 233), 1: (255, 110, 0)}


def check_place(path: Path, folder: Path) -> None:
    """Refuse a place where the sheet would replace another picture, or pass for one of the set's."""
    if path.suffix.lower() != ".png":
        raise InputError(f"--sheet is {path}; give a name that ends in .png")
    if path.name == CONTACT_SHEET:
        return
    if path.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{path} is among the photos and labels; give --sheet a place outside {folder}")
    if path.is_file() and _NOTE.encode() not in path.read_bytes()[:200]:
        raise InputError(f"{path} is there already, and is no contact sheet; give --sheet a new name")


def write_sheet(path: Path, audit: Audit) -> None:
    """Draw photos from the least cracked to the most, then leaks. Crack is orange and void is blue."""
    ranked = sorted(
        (one for one in audit.checked if one.split in SPLITS),
        key=lambda one: one.crack_px / max(one.labelled_px, 1),
    )
    places = np.unique(np.linspace(0, len(ranked) - 1, SAMPLES).round().astype(int))
    cells: list[tuple[Checked, str] | None] = [
        (one, f"{one.crack_px / max(one.labelled_px, 1):.1%} crack") for one in (ranked[i] for i in places)
    ]
    by_photo = {str(one.example.photo): one for one in audit.checked}
    leaks = audit.leaks[:: 1 + len(audit.leaks) // (LEAKS + 1)][:LEAKS]
    cells += [None] * (-len(cells) % COLUMNS if leaks else 0)
    for number, leak in enumerate(leaks, 1):
        cells += [(by_photo[photos[0]], f"leak {number}, by {leak.by}") for photos in leak.photos.values()][
            :2
        ]

    across, down = CELL + GAP, CELL + GAP + CAPTION
    sheet = Image.new(
        "RGB", (GAP + across * min(len(cells), COLUMNS), GAP + down * -(-len(cells) // COLUMNS)), "white"
    )
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(13)
    for place, cell in enumerate(cells):
        if cell:
            one, words = cell
            name = one.example.name
            name = name if len(name) <= 32 else f"{name[:15]}...{name[-14:]}"
            left, top = GAP + place % COLUMNS * across, GAP + place // COLUMNS * down
            sheet.paste(_tinted(one), (left, top + CAPTION))
            pen.multiline_text((left, top), f"{name}\n{one.split}, {words}", "black", font)
    notes = PngInfo()
    notes.add_text("Title", _NOTE)
    with replacing(path) as partial:
        sheet.save(partial, "PNG", pnginfo=notes)


def _tinted(one: Checked) -> Image.Image:
    photo, labels = read_photo(one.example.photo), one.example.read_label()
    size = [max(round(side * CELL / max(labels.shape)), 1) for side in labels.shape[::-1]]
    small = cv2.resize(photo, size, interpolation=cv2.INTER_AREA)
    for value, tint in _TINTS.items():
        # Any pixel of the class tints its cell, so that a hairline survives shrinking.
        covered = cv2.resize((labels == value) * np.uint8(255), size, interpolation=cv2.INTER_AREA) > 0
        small[covered] = 0.45 * small[covered] + 0.55 * np.array(tint)
    return Image.fromarray(small)
