"""What has been seen of a raster so far, on disk, so that a stopped run need not search it again."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from crackkeras.inference.tiling import Part, Tile
from crackkeras.media.files import replacing


def resumed(
    folder: Path, tiles: Iterable[Tile], run: Callable[[Iterable[Tile]], Iterator[Part]], least: float
) -> Iterator[Part]:
    """What `run` gives for the tiles, but for probabilities under `least`. Those in `folder` are not run."""
    tiles, number = iter(tiles), 0
    while (path := folder / f"{number}.npz").is_file():
        tile = next(tiles)
        part = np.zeros([side.stop - side.start for side in tile.kept], np.float32)
        with np.load(path) as stored:
            part.flat[stored["where"]] = stored["values"]
        yield tile.kept, part
        number += 1
    for later, (box, part) in enumerate(run(tiles), number):
        where = np.flatnonzero(part >= least)
        with replacing(folder / f"{later}.npz") as partial, partial.open("wb") as file:
            np.savez_compressed(file, where=where.astype(np.uint32), values=part.flat[where])
        yield box, part
