"""Whole runs of `predict` against a U-Net's network alone, and a cold start against `import keras`.

All are timed in turn, round after round, so that a busy spell falls on each alike. Each keeps its best.
"""

import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import cycle, product
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from runs import cost, mosaics, parser, predict, write_jpegs

from crackkeras.inference.cores import Cores, core_count
from crackkeras.media.files import PHOTO_SUFFIXES, find_files
from crackkeras.media.photos import photo_size, read_photo

JOBS = ((8, 3000, 4000), (20, 384, 544), (1, 384, 544))


def evenly_sized(folder: Path, height: int, width: int) -> Iterator[NDArray[np.uint8]]:
    """Every other one of the folder's photos that are large enough, shrunk to one size; or else mosaics."""
    paths = [path for path in find_files(folder) if path.suffix.lower() in PHOTO_SUFFIXES]
    large = [path for path in paths if min(photo_size(path)) >= height][::2]
    shrunk = (
        cv2.resize(read_photo(path), (width, height), interpolation=cv2.INTER_AREA) for path in cycle(large)
    )
    return shrunk if large else mosaics(folder, height, width)


def network_s_per_mp(path: Path) -> float:
    """The network's best rate: all cores on one tile or a tile for each, with no margins."""
    import onnxruntime

    rates = []
    for threads, side in ((core_count(), 512), (core_count(), 1024), (1, 512)):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        if session.get_inputs()[0].shape[-1] == 512 != side:
            continue
        feed = {session.get_inputs()[0].name: np.random.default_rng(0).random((1, 3, side, side), np.float32)}
        cores = Cores(core_count() // threads)
        for _ in range(2):
            start = time.perf_counter()
            list(cores.map(lambda run: run[0].run(None, run[1]), [(session, feed)] * cores.count))
            rates.append((time.perf_counter() - start) / (cores.count * side * side / 1e6))
    return min(rates)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("baseline", type=Path, help="an ONNX network that takes float32 (N, 3, H, W)")
    options.add_argument("peers", type=Path, nargs="*", help="more such networks, to time beside it")
    options.add_argument("--rounds", type=int, default=3)
    given = options.parse_args()
    rates, costs, imports = defaultdict(list), defaultdict(list), []
    ways = {
        "--masks-only": (given.model, "--masks-only"),
        "--fast --masks-only": ("hairlinenet", "--masks-only"),
    }
    ways["with measures and report"] = (given.model,)
    with tempfile.TemporaryDirectory() as scratch:
        folders = {
            job: write_jpegs(Path(scratch, str(job[0])), evenly_sized(given.photos, *job[1:]), job[0])
            for job in JOBS
        }
        for _ in range(given.rounds):
            for network in (given.baseline, *given.peers):
                rates[network].append(network_s_per_mp(network))
            for (job, photos), (way, arguments) in product(folders.items(), ways.items()):
                costs[job, way].append(predict(photos, *arguments))
            imports.append(cost(sys.executable, "-c", "import keras"))

    for network, found in rates.items():
        print(f"{network.stem} in ONNX Runtime, alone on {core_count()} cores: {min(found):.3f} s per MP")
    for ((count, height, width), way), taken in costs.items():
        rate = min(taken).wall_s / (count * height * width / 1e6)
        against = ", ".join(f"{min(found) / rate:.1f}x {network.stem}" for network, found in rates.items())
        print(f"{count} of {width} x {height}, {way}: {min(taken)}; {against}")
    print(f"import keras: {min(imports)}")


if __name__ == "__main__":
    main()
