"""Which collection, source photo and split each file of the public sets belongs to.

The answers depend on a file's name alone, so a photo has the same split in a part of a set as in the
whole, and in every set that borrowed it.
"""

import hashlib
import json
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple


class Belonging(NamedTuple):
    """Where a file belongs. Crops and copies of one photo share `source` and `photo`."""

    source: str
    photo: str
    split: str


@cache
def _names(file: str) -> dict[str, frozenset[str]]:
    lists = json.loads(Path(__file__).with_name(file).read_bytes())
    return {key: frozenset(names) for key, names in lists.items()}


def repeated_scenes() -> frozenset[str]:
    """Training photos, as "source/photo", that show a spot which a held-out photo of another name shows too.

    They were matched by look, with `leaks.find_matches` over all the sets together.
    """
    return _names("repeated_scenes.json")["photos"]


def _by_lot(source: str, photo: str, *, val: float, test: float) -> Belonging:
    lot = int.from_bytes(hashlib.sha256(f"{source}/{photo}".encode()).digest()[:4]) / 2**32
    return Belonging(source, photo, "val" if lot < val else "test" if lot < val + test else "train")


def crack500(file: Path) -> Belonging:
    """The published folders say the split. Those of the 448 x 448 copy do not, so a table does."""
    crop = file.stem.removeprefix("CRACK500_")
    photo, table = crop.rsplit("_", 2)[0], _names("crack500_split.json")
    if file.parent.name in ("traincrop", "valcrop", "testcrop"):
        split = file.parent.name.removesuffix("crop")
    elif photo in table["test_photos"] and crop not in table["training_crops_of_test_photos"]:
        split = "test"
    else:
        split = "val" if photo in table["val_photos"] else "train"
    return Belonging("crack500", photo, split)


def deepcrack(file: Path) -> Belonging:
    """The published test split, and a tenth of the training photos for validation."""
    photo = file.stem.split("-")[0]
    if file.parent.name == "train_img":
        return _by_lot("deepcrack", photo, val=0.1, test=0)
    return Belonging("deepcrack", photo, "test")


def cfd(file: Path) -> Belonging | None:
    """Photos 73 to 118 are the usual test split. The mask of 042 is of another photo."""
    number = int(file.stem)
    split = "test" if number > 72 else "val" if number % 9 == 0 else "train"
    return None if number == 42 else Belonging("cfd", file.stem, split)


def cracktree(file: Path) -> Belonging:
    return _by_lot("cracktree", file.stem.removesuffix("a"), val=0.1, test=0.1)


def brazil(file: Path) -> Belonging:
    """Frames come every few metres, so each 500 m of road counts as one photo."""
    *road, metres, _ = file.stem.split("_")[1:]
    return _by_lot("brazil", f"{road[-1]}_{int(metres) // 500}", val=0.1, test=0.1)


def crack_seg(file: Path) -> Belonging | None:
    """The published split, less two photos that were taken from DeepCrack's training split."""
    photo, split = file.name.split(".rf.")[0], file.parent.parent.name
    if photo in ("2201", "3463"):
        return None
    return Belonging("crack-seg", photo, {"valid": "val", "test": "test"}.get(split, "train"))


def camvid(file: Path) -> Belonging:
    return Belonging("camvid", file.stem, file.parent.name)


# Photos of one wall, by the number in their names. They were grouped by look.
_BRIDGE_WALLS = (
    (351, 369),
    (390, 422, 473),
    (393, 408, 447, 499, 529),
    (395, 402, 432),
    (417, 446, 501, 502),
    (455, 471),
    (508, 533),
)
_HELD_OUT_WALLS = dict.fromkeys((455, 595, 612, 629, 636), "val") | dict.fromkeys(
    (351, 585, 610, 627, 633), "test"
)


def bridges(file: Path) -> Belonging:
    number = int(file.name[6:13])
    wall = next((wall[0] for wall in _BRIDGE_WALLS if number in wall), number)
    return Belonging("bridges", str(wall), _HELD_OUT_WALLS.get(wall, "train"))


def masonry(file: Path) -> Belonging:
    return _by_lot("masonry", file.stem.rpartition("_")[0], val=0.15, test=0.15)


def drone(file: Path) -> Belonging | None:
    """Neighbouring numbers are crops of the same frames, so each hundred counts as one photo.

    The val files that still show a spot of a training file, as matched by look, are left out.
    """
    if file.stem in _names("repeated_scenes.json")["drone_val"]:
        return None
    return _by_lot("drone", file.stem[:-2], val=0.1, test=0.1)


def uav_crackx(file: Path) -> Belonging:
    return _by_lot("uav-crackx", file.name.split("_")[3], val=0.1, test=0.1)


def decks(file: Path) -> Belonging:
    """The set's own split leaks. The start of a name tells which survey it is from."""
    start = file.name[:4]
    source = "deck" if start <= "ckpo" else "deck-sdnet" if start <= "ckqa" else "deck-map"
    return _by_lot(source, file.name.partition("_")[0], val=0.05, test=0.05)


def sdnet(file: Path) -> Belonging:
    source = f"sdnet-{file.parent.parent.name.lower()}"
    return _by_lot(source, file.stem.partition("-")[0], val=0.15, test=0.15)


def shadowcrack(file: Path) -> Belonging:
    """The published val and test splits share photos, so all are dealt again."""
    return _by_lot("shadowcrack", file.stem.partition("-")[0], val=0.2, test=0.2)


def crackmap(file: Path) -> Belonging:
    return _by_lot("crackmap", file.stem.partition(" ")[0], val=0.2, test=0.2)


def cables(file: Path) -> Belonging:
    """Neighbouring numbers are frames of one flight, so each ten counts as one photo."""
    return _by_lot("cables", f"{file.parent.parent.name}_{int(file.stem) // 10}", val=0.2, test=0.2)


def singly(source: str, held_out: float, file: Path) -> Belonging:
    """For a set whose every file is a photo of its own. Val and test each get the share `held_out`."""
    return _by_lot(source, file.stem, val=held_out, test=held_out)


# A prefix of the merged set's names: its source, and what follows the source photo's name.
_MERGED_SOURCES = {
    "Eugen_Muller_": ("eugen", r"a?(_\d+){4}$"),
    "GAPS384_": ("gaps", r"(_\d+){2}$"),
    "noncrack_": ("noncrack", r"_\d+(\.jpg)?$"),
    "Rissbilder_": ("rissbilder", r"(_\d+){4}$"),
    "Sylvie_": ("sylvie", r"$"),
    "Volker_": ("volker", r"(_\d+){4}$"),
}


def merged(file: Path) -> Belonging | None:
    """Six, two and two tenths by source photo. A photo borrowed from another set keeps its split there.

    A name cannot tell DeepCrack's training photos from its test photos, so all of them are held out.
    """
    prefix, _, rest = file.name.partition("_")
    borrowed = {
        "CRACK500": crack500,
        "DeepCrack": deepcrack,
        "CFD": cfd,
        "forest": cfd,
        "cracktree200": cracktree,
    }
    if prefix in borrowed:
        return borrowed[prefix](Path(rest))
    if (number := re.fullmatch(r"Sylvie_Chambon_(\d+)", file.stem)) and int(number[1]) <= 118:
        return cfd(Path(number[1]))  # CrackForest's photos under another name.
    for start, (source, crop) in _MERGED_SOURCES.items():
        if file.name.startswith(start):
            return _by_lot(source, re.sub(crop, "", file.stem), val=0.2, test=0.2)
    return _by_lot(prefix.lower(), file.stem, val=0.2, test=0.2)
