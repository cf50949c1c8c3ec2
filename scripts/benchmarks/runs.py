"""What the predicting benchmarks share: inputs made from a folder of photos, and a timed run of a command."""

import argparse
import shutil
import subprocess
import sys
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crackkeras.media.files import PHOTO_SUFFIXES, find_files
from crackkeras.media.photos import read_photo

CRACKKERAS = [sys.executable, "-c", "from crackkeras.cli import main; main()"]
PREDICT = [*CRACKKERAS, "predict"]
# A child's peak memory starts at its parent's, so a small process stands between.
_WATCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak)
"""


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mib: float

    def __str__(self) -> str:
        return f"{self.wall_s:.2f} s, {self.cpu_s:.2f} s of CPU, peak {self.peak_mib:.0f} MiB"


def parser(description: str | None) -> argparse.ArgumentParser:
    """The options that every one of these benchmarks has."""
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--photos", type=Path, default=Path(__file__).parents[2] / "examples")
    options.add_argument("--model", default="carefulnet")
    return options


def cost(*command: str | Path) -> Cost:
    """Run a command in a new process, on Linux or macOS."""
    done = subprocess.run([sys.executable, "-c", _WATCHER, *command], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return Cost(*map(float, done.stdout.split()))


def predict(source: Path, model: str, *options: str) -> Cost:
    """One whole `crackkeras predict`, start-up included, into a new folder `out` beside the source."""
    shutil.rmtree(out := source.with_name("out"), ignore_errors=True)
    return cost(*PREDICT, source, "--out", out, "--model", model, *options)


def mosaics(folder: Path, height: int, width: int) -> Iterator[NDArray[np.uint8]]:
    """Endless pictures of one size, pieced together from a folder's photos at their own scale."""
    paths = [path for path in find_files(folder) if path.suffix.lower() in PHOTO_SUFFIXES]
    photos = [read_photo(path) for path in paths[:100]]
    rows, columns = min(photo.shape[0] for photo in photos), min(photo.shape[1] for photo in photos)
    pieces = cycle(photo[:rows, :columns] for photo in photos)
    while True:
        bands = [np.hstack(list(islice(pieces, -(-width // columns)))) for _ in range(0, height, rows)]
        yield np.vstack(bands)[:height, :width]


def write_jpegs(folder: Path, pictures: Iterator[NDArray[np.uint8]], count: int) -> Path:
    """Save so many pictures in a new folder."""
    from PIL import Image

    folder.mkdir()
    for number, picture in enumerate(islice(pictures, count)):
        Image.fromarray(picture).save(folder / f"{number:05}.jpg", quality=92)
    return folder
