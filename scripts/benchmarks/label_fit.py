"""How often the check of a label's place refuses a right label, and catches a wrong one.

`python scripts/benchmarks/label_fit.py DATA_DIR` takes up to 100 training photos of each named set.
"""

import math
import sys

import cv2
import numpy as np

import crackkeras
from crackkeras.data.dataset import evenly
from crackkeras.data.labels.fitting import Fit

SETS = ("bridges", "buildings", "cfd", "crack500", "decks", "deepcrack", "drone", "masonry", "merged")

print("set, labels judged, refused as they are, upside down, and at 0.6 of their size")
for name in SETS:
    refused = []
    for example in evenly(crackkeras.load_dataset(name, data_dir=sys.argv[1]).train, 100):
        crack = example.read_label() == 1
        if math.isnan((fit := Fit(example.photo, crack)).turned()):
            continue
        small = cv2.warpAffine(crack.view(np.uint8), 0.6 * np.eye(2, 3), crack.shape[::-1]) > 0
        ways = fit.better_way(), fit.better_way(3), Fit(example.photo, small).better_way()
        refused.append([way is not None for way in ways])
    print(name, len(refused), *np.sum(refused, axis=0), sep=", ", flush=True)
