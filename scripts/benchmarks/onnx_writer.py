"""Our layer-by-layer ONNX writer against tf2onnx, in CPU time: to write a bundle's graph, and to run it."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from network import RUNS, Runner

import crackkeras
from crackkeras.inference.bundle import open_bundle
from crackkeras.training.export.formats import traced_onnx
from crackkeras.training.export.graph import translate


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--model", default="hairlinenet")
    bundle = open_bundle(options.parse_args().model)
    model, side, runners = crackkeras.load_model(bundle.folder), bundle.card.feeding.size, {}
    with tempfile.TemporaryDirectory() as scratch:
        for name, write in (("layer by layer", translate), ("tf2onnx", traced_onnx)):
            start = time.process_time()
            graph = write(model)
            print(f"{name}: {len(graph.graph.node)} nodes, written in {time.process_time() - start:.2f} s")
            (path := Path(scratch, name)).write_bytes(graph.SerializeToString())
            runners[name] = Runner(path, side)
    # Each runs twice in a row, the second time with its weights in the cache.
    rounds = [[min(runner.cpu_s(), runner.cpu_s()) for runner in runners.values()] for _ in range(RUNS)]
    for name, seconds in zip(runners, np.min(rounds, axis=0), strict=True):
        print(f"{name}: {seconds * 1e3:.1f} ms for {side} x {side} on one thread")


if __name__ == "__main__":
    main()
