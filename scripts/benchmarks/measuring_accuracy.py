"""How well cracks of known size are measured, from files to millimetres.

The cracks are drawn on the crack-free walls of the `merged` set. A photo's length is that of all the cracks
reported in it, and its width that of the longest.
"""

import argparse
import tempfile
from pathlib import Path

import cv2
import numpy as np
from phantoms import Truth, write_phantoms

import crackkeras
from crackkeras.measuring.marker import CELLS, marker_cells
from crackkeras.measuring.settings import Measuring
from crackkeras.results.folder import read_records
from crackkeras.scoring.thinning import thin
from crackkeras.survey.measure import measure

MM_PER_PX = 0.1
MARKER_PX = 192
TILT_DEG = 30
WIDE_PX = 5


def photograph_aslant(phantoms: Path, out: Path) -> None:
    """Lay a marker beside each phantom, and see both 30 degrees off square, about an axis drawn at random."""
    rng = np.random.default_rng(0)
    marker = np.kron(marker_cells(), np.ones((MARKER_PX // CELLS,) * 2))
    card = cv2.GaussianBlur(
        (np.pad(marker, MARKER_PX // 4, constant_values=255) * 0.0028 + 0.03), (0, 0), 0.7
    )
    for folder in ("photos", "loose_masks"):
        (out / folder).mkdir(parents=True)
    for file in sorted((phantoms / "photos").iterdir()):
        light = (cv2.imread(str(file)) / np.float32(255)) ** 2.2
        height, width = light.shape[:2]
        wall = cv2.copyMakeBorder(light, 0, 0, 0, len(card) + 32, cv2.BORDER_CONSTANT)
        wall[:, width:] = plain = np.median(light, axis=(0, 1))
        wall[(height - len(card)) // 2 :, width + 16 :][: len(card), : len(card)] = card[..., None]

        heading, distance = rng.uniform(0, 2 * np.pi), 1.2 * wall.shape[1]
        turn = cv2.Rodrigues(np.radians(TILT_DEG) * np.array([np.cos(heading), np.sin(heading), 0]))[0]
        corners = np.float32([[0, 0], [1, 0], [1, 1], [0, 1]]) * np.float32(wall.shape[1::-1])
        in_space = (corners - corners.mean(axis=0)) @ turn[:, :2].T + (0, 0, distance)
        seen = distance * in_space[:, :2] / in_space[:, 2:]
        view = cv2.getPerspectiveTransform(corners, np.float32(seen - seen.min(axis=0)))
        size = np.ptp(seen, axis=0).astype(int).tolist()

        photo = cv2.warpPerspective(wall, view, size, flags=cv2.INTER_CUBIC, borderValue=plain.tolist())
        cv2.imwrite(
            str(out / "photos" / file.name), np.rint(255 * photo.clip(0, 1) ** (1 / 2.2)).astype(np.uint8)
        )
        mask = cv2.warpPerspective(
            cv2.imread(str(phantoms / "loose_masks" / f"{file.stem}.png"), 0), view, size
        )
        cv2.imwrite(str(out / "loose_masks" / f"{file.stem}.png"), (mask > 127) * np.uint8(255))


def add_pores(phantoms: Path, out: Path) -> None:
    """Put a pore or a chip on each 80 px of crack, up to 2.6 times its width across, in photo and mask."""
    rng = np.random.default_rng(0)
    for folder in ("photos", "loose_masks"):
        (out / folder).mkdir(parents=True)
    for file in sorted((phantoms / "photos").iterdir()):
        light = (cv2.imread(str(file)) / np.float32(255)) ** 2.2
        exact, loose = (
            cv2.imread(str(phantoms / kind / f"{file.stem}.png"), 0) for kind in ("masks", "loose_masks")
        )
        middle, pores = thin(exact > 0), np.zeros_like(exact)
        width = np.count_nonzero(exact) / middle.sum()
        for place in rng.choice(np.argwhere(middle)[:, ::-1], max(3, middle.sum() // 80)):
            radius = max(3, width * rng.uniform(0.6, 1.3))
            centre, axes = place + rng.normal(0, 0.35 * radius, 2), (2 * radius, radius * rng.uniform(1.2, 2))
            if rng.random() < 0.5:
                cv2.ellipse(pores, (centre.tolist(), axes, rng.uniform(0, 180)), 255, -1)
            else:
                corners = radius * np.exp(1j * (rng.uniform(0, 1, 5) + np.arange(5)) * 2 * np.pi / 5)
                cv2.fillPoly(
                    pores, [np.rint(centre + corners.view(float).reshape(-1, 2)).astype(np.int32)], 255
                )
        shade = cv2.GaussianBlur(np.float32(pores > exact), (0, 0), 0.8) * rng.uniform(0.6, 0.95)
        photo = np.rint(255 * (light * (1 - shade[..., None])) ** (1 / 2.2)).astype(np.uint8)
        cv2.imwrite(str(out / "photos" / file.name), photo)
        cv2.imwrite(str(out / "loose_masks" / f"{file.stem}.png"), loose | cv2.dilate(pores, None))


def print_row(title: str, out: Path, truth: dict[str, Truth]) -> None:
    rows = []
    for record in read_records(out):
        if (true := truth.get(Path(record.image).stem)) is None:
            continue
        length, mean, widest = np.multiply(true, MM_PER_PX)
        cracks = record.cracks or [{}]
        found = [cracks[0].get(f"{m}_mm") or np.nan for m in ("mean_width", "max_width", "width_under")]
        total = sum(crack.get("length_mm") or 0 for crack in cracks)
        rows.append(
            [mean > WIDE_PX * MM_PER_PX, *np.divide([total, *found], [length, mean, widest, widest]) - 1]
        )
    is_wide, length, mean, widest, bound = np.reshape(rows, (-1, 5)).T
    wide = is_wide > 0

    def worst_tenth(errors: np.ndarray) -> str:
        known = np.abs(errors[np.isfinite(errors)])
        return f"{np.percentile(known, 90):.1%}" if len(known) else "-"

    cells = [worst_tenth(errors) for errors in (length, length[wide], mean, mean[wide], widest)]
    cells += [
        f"{np.isfinite(mean[wide]).sum()} of {wide.sum()}",
        f"{(bound >= 0).sum()} of {np.isfinite(bound).sum()}",
    ]
    print(f"| {title} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, help="a folder with each set under its name")
    parser.add_argument("--count", type=int, default=240)
    options = parser.parse_args()
    merged = crackkeras.load_dataset("merged", data_dir=options.data_dir)
    walls = [example.photo for example in merged.val + merged.test if example.source == "noncrack"]
    given, marked = Measuring(mm_per_px=MM_PER_PX), Measuring(marker_mm=MARKER_PX * MM_PER_PX)

    print(
        f"90th percentile of the error on {options.count} drawn cracks. Wide cracks are over {WIDE_PX} px.\n"
    )
    print("| from | length | length, wide | mean width | mean width, wide | max width ", end="")
    print("| wide cracks with a width | bounds that hold |\n" + "|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        square, aslant, pored = (Path(scratch, name) for name in ("square", "aslant", "pored"))
        truth = write_phantoms(walls, square, options.count)
        add_pores(square, pored)
        photograph_aslant(square, aslant)
        cases = [
            ("exact masks alone", square / "masks", None, given),
            ("loose masks alone", square / "loose_masks", None, given),
            ("exact masks and photos", square / "masks", square / "photos", given),
            ("loose masks and photos", square / "loose_masks", square / "photos", given),
            (
                "the same, by a marker 30 degrees off square",
                aslant / "loose_masks",
                aslant / "photos",
                marked,
            ),
            ("loose masks and photos, with pores and chips", pored / "loose_masks", pored / "photos", given),
        ]
        for number, (title, masks, photos, measuring) in enumerate(cases):
            out = Path(scratch) / str(number)
            measure([masks], out, photos=photos, measuring=measuring)
            print_row(title, out, truth)


if __name__ == "__main__":
    main()
