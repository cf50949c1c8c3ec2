"""Finding a bundle, and vouching for its files."""

from dataclasses import dataclass
from pathlib import Path

from crackkeras.errors import InputError
from crackkeras.inference.card import CARD, MODEL_FILES, Card, checksum, read_card

_PACKAGE = Path(__file__).resolve().parents[1]
# The wheel carries the bundles inside the package; a checkout keeps them beside it.
SHIPPED = (_PACKAGE if (_PACKAGE / "saved_models").is_dir() else _PACKAGE.parent) / "saved_models"

CAREFUL, FAST = "carefulnet", "hairlinenet"


@dataclass(frozen=True)
class Bundle:
    """A trained network's folder and its card."""

    folder: Path
    card: Card

    def file(self, name: str) -> Path:
        """The path of `model.onnx` or `model.keras`, once it is known to be the file that the card names."""
        path = self.folder / name
        if not path.is_file():
            exportable = name == "model.onnx" and (self.folder / "model.keras").is_file()
            export = f"run: crackkeras export {self.folder} --format onnx --out {path}"
            raise InputError(f"{path} is missing; {export if exportable else 'copy the bundle again'}")
        if checksum(path) != self.card.checksums.get(name):
            raise InputError(f"{path} does not match its checksum in {CARD}; copy the bundle again")
        return path


def shipped_names() -> list[str]:
    """The names of the bundles that come with the package."""
    return sorted(card.parent.name for card in SHIPPED.glob(f"*/{CARD}"))


def open_bundle(name_or_folder: str | Path) -> Bundle:
    """Open a shipped bundle by name, or any bundle by its folder or one of its files.

    A shipped name always means the shipped bundle; write `./name` for a folder called the same.
    """
    if name_or_folder in shipped_names():
        folder = SHIPPED / name_or_folder
    else:
        path = Path(name_or_folder).expanduser()
        folder = path.parent if path.name in (CARD, *MODEL_FILES) else path
    if not (folder / CARD).is_file():
        names = ", ".join(shipped_names()) or "none"
        raise InputError(
            f"{name_or_folder} is not a model; give a folder that holds {CARD}, or a shipped name ({names})"
        )
    return Bundle(folder.resolve(), read_card(folder))
