"""What each tile size and margin costs, scores and leaves along tile borders, on a mosaic of labelled photos.

The border errors are those within 8 px of a cut, over the same pixels' errors with the tiles moved away.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from crackkeras import Detector
from crackkeras.data.labels.folders import read_folder
from crackkeras.inference.tiling import crack_mask, plan_tiles
from crackkeras.media.photos import photo_size, read_photo
from crackkeras.scoring.counts import count

SHIFT_PX = 160


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("folder", type=Path, help="a labelled set with 56 training photos of one size")
    options.add_argument("--model", default="hairlinenet")
    given = options.parse_args()
    detector, examples = Detector(given.model), read_folder(given.folder).train
    sizes = [photo_size(example.photo) for example in examples]
    alike = [e for e, size in zip(examples, sizes, strict=True) if size == max(set(sizes), key=sizes.count)]
    chosen = alike[:: len(alike) // 56]
    rows = [chosen[start : start + 7] for start in range(0, 56, 7)]
    photo = np.vstack([np.hstack([read_photo(example.photo) for example in row]) for row in rows])
    labels = np.block([[example.read_label() for example in row] for row in rows])
    moved = np.pad(photo, ((SHIFT_PX, 0), (SHIFT_PX, 0), (0, 0)), "symmetric")
    for size, margin in ((512, 0), (512, 16), (512, 32), (768, 16), (768, 32), (1024, 16), (1024, 32)):
        feeding = replace(detector.bundle.card.feeding, size=size, margin=margin)
        start = time.process_time()
        mask = crack_mask(detector.engine, photo, feeding, detector.threshold, mapper=detector.cores.map)
        rate = (time.process_time() - start) / (mask.size / 1e6)
        other = crack_mask(detector.engine, moved, feeding, detector.threshold, mapper=detector.cores.map)
        border = np.zeros(mask.shape, bool)
        for tile in plan_tiles(*mask.shape, feeding):
            if top := tile.kept[0].start:
                border[top - 8 : top + 8] = True
            if left := tile.kept[1].start:
                border[:, left - 8 : left + 8] = True
        here, away = ((m != labels)[border].sum() for m in (mask, other[SHIFT_PX:, SHIFT_PX:]))
        score = 100 * count(mask, labels).f1
        print(f"{size} px, margin {margin}: {rate:.3f} s of CPU per MP, F1 {score:.1f}, ", end="")
        print(f"border errors {here / away:.2f}x")


if __name__ == "__main__":
    main()
