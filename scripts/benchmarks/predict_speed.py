"""Whole runs of `predict` against a U-Net's network alone, and a cold start against `import keras`.

All are timed in turn, round after round, so that a busy spell falls on each alike. Each keeps its best.
"""

import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from runs import cost, mosaics, parser, predict, write_jpegs

from crackkeras.inference.cores import Cores, core_count

JOBS = ((8, 3000, 4000), (300, 384, 544), (1, 384, 544))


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
    rates, masks, whole, imports = defaultdict(list), defaultdict(list), defaultdict(list), []
    with tempfile.TemporaryDirectory() as scratch:
        folders = {
            job: write_jpegs(Path(scratch, str(job[0])), mosaics(given.photos, *job[1:]), job[0])
            for job in JOBS
        }
        for _ in range(given.rounds):
            for network in (given.baseline, *given.peers):
                rates[network].append(network_s_per_mp(network))
            for job, photos in folders.items():
                masks[job].append(predict(photos, given.model, "--masks-only"))
                whole[job].append(predict(photos, given.model))
            imports.append(cost(sys.executable, "-c", "import keras"))

    for network, found in rates.items():
        print(f"{network.stem} in ONNX Runtime, alone on {core_count()} cores: {min(found):.3f} s per MP")
    for job in JOBS:
        (count, height, width), best, full = job, min(masks[job]), min(whole[job])
        rate = best.wall_s / (count * height * width / 1e6)
        print(f"{count} of {width} x {height}, --masks-only: {best}; {rate:.4f} s per MP")
        print(
            "  " + ", ".join(f"{min(found) / rate:.1f}x {network.stem}" for network, found in rates.items())
        )
        print(f"  with measures and report: {full}; {full.wall_s / best.wall_s:.2f}x as long")
    print(f"import keras: {min(imports)}")


if __name__ == "__main__":
    main()
