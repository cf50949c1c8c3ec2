"""Two models on the same images: is the difference more than noise?"""

from typing import Any

from crackkeras.errors import InputError
from crackkeras.scoring.counts import POOLED
from crackkeras.scoring.intervals import METHOD, paired
from crackkeras.scoring.scores import Scores


def compare(first: Scores, second: Scores) -> dict[str, Any]:
    """Each pooled score of both, with the difference `first - second`, its interval and its p-value.

    The verdict at the top level is F1's alone, so that testing several scores cannot make one up.
    """
    if not (isinstance(first, Scores) and isinstance(second, Scores)):
        raise InputError("only scores can be compared; give two results of `crackkeras.evaluate`")
    labels = [[(i.name, i.group, i.counts.labelled) for i in scores.images] for scores in (first, second)]
    if labels[0] != labels[1] or first.protocol.tolerance_px != second.protocol.tolerance_px:
        raise InputError("the two were scored on different labels or tolerances; score both the same way")
    wanted = {name: ("counts", name) for name in POOLED}
    if not (first.protocol.quick or second.protocol.quick):
        wanted |= {"tolerant_f1": ("near", "f1"), "centreline_iou": ("centrelines", "iou")}
    groups = [image.group for image in first.images]
    scores = {
        key: paired(first.tallies(part), second.tallies(part), groups, name)
        for key, (part, name) in wanted.items()
    }
    return {
        "more_than_noise": scores["f1"]["more_than_noise"],
        "scores": scores,
        "protocol": f"first minus second; paired {METHOD}; two-sided p from swapping the two by source photo",
    }
