"""A bundle's `card.json`: what the network is, how photos are fed to it, and where it came from."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from crackkeras.errors import InputError
from crackkeras.fields import checked
from crackkeras.media.files import replacing

FORMAT = 1
CARD = "card.json"
MODEL_FILES = ("model.keras", "model.onnx")
STRIDE = 32
MAX_TILE = 8192


@dataclass(frozen=True)
class Feeding:
    """How a photo reaches the network.

    Attributes:
        mode: "tiles" feeds native pixels in overlapping tiles; "resize" stretches the photo to a square;
            "search" feeds tiles of the photo at several sizes, and blends them.
        size: The longest side of a tile, or the square's side, in pixels. A multiple of 32.
        margin: Pixels at each inner edge of a tile that only give context.
        channels: 3 for RGB, 1 for grey.
        fixed_size: Whether the network takes only `size` x `size`.
    """

    mode: Literal["tiles", "resize", "search"] = "tiles"
    size: int = 512
    margin: int = 32
    channels: int = 3
    fixed_size: bool = False

    def __post_init__(self) -> None:
        if self.size not in range(STRIDE, MAX_TILE + 1, STRIDE):
            raise InputError(f"the tile size is {self.size!r}; use a multiple of {STRIDE} up to {MAX_TILE}")
        if self.margin not in range(MAX_TILE):
            raise InputError(f"the tile margin is {self.margin!r}; use a whole number of pixels")
        if self.channels not in (1, 3):
            raise InputError(f"the number of channels is {self.channels!r}; use 1 or 3")


@dataclass(frozen=True)
class Card:
    """Everything about a bundle but its weights. `checksums` maps file names to SHA-256 digests.

    With `sorts_marks`, faint and straight marks are set apart from the cracks that count. `first_look`
    names a shipped bundle that searches the whole photo, so that this one judges only what that marks.
    """

    architecture: str
    feeding: Feeding
    threshold: float = 0.5
    recipe: dict[str, Any] = field(default_factory=dict)
    data: list[dict[str, Any]] = field(default_factory=list)
    terms: str = ""
    training: dict[str, Any] = field(default_factory=dict)
    scores: dict[str, Any] = field(default_factory=dict)
    checksums: dict[str, str] = field(default_factory=dict)
    format: int = FORMAT
    sorts_marks: bool = False
    first_look: str | None = None


def read_card(folder: Path) -> Card:
    """Read a bundle's card. Fields added by a later release of the same format are passed over."""
    path = folder / CARD
    try:
        stored = json.loads(path.read_bytes())
        if (format := checked(stored, dict[str, Any]).get("format")) == FORMAT:
            card = checked(stored, Card, pass_over_unknown=True)
            check_threshold(card.threshold)
            return card
    except OSError as error:
        raise InputError(f"{path} cannot be opened ({error.strerror}); give a bundle's folder") from error
    except ValueError as error:
        raise InputError(f"{path} is not a model card ({error}); copy the bundle again") from error
    raise InputError(f"{path}: its format is {format!r}, not {FORMAT}; upgrade crackkeras")


def write_card(folder: Path, card: Card) -> Card:
    """Write a card with the checksums of the model files now in the folder, and return it."""
    present = [name for name in MODEL_FILES if (folder / name).is_file()]
    card = replace(card, checksums={name: checksum(folder / name) for name in present})
    with replacing(folder / CARD) as partial:
        partial.write_text(json.dumps(asdict(card), indent=2) + "\n", encoding="utf-8")
    return card


def checksum(path: Path) -> str:
    """A file's SHA-256 digest, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_threshold(threshold: float) -> float:
    """Return a threshold that can part crack from sound, or raise `InputError`."""
    if not 0 < threshold < 1:
        raise InputError(f"the threshold is {threshold}; use a probability between 0 and 1, such as 0.5")
    return threshold
