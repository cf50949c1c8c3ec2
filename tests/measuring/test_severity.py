import json
from types import SimpleNamespace

import numpy as np
import pytest

from crackkeras.errors import InputError
from crackkeras.measuring.settings import Measuring
from crackkeras.measuring.severity import (
    STANDARDS,
    Standard,
    find_standard,
    severity_names,
    severity_rank,
    worst_class,
)


def ranged(mean, widest):
    names = [f"{width}_width_{end}_mm" for width in ("mean", "max") for end in ("low", "high")]
    return SimpleNamespace(**dict(zip(names, [*mean, *widest], strict=True)))


@pytest.mark.parametrize(
    ("name", "low", "high", "expected"),
    [
        ("ltpp", 6, 6, "low"),
        ("LTPP", 6.1, 6.1, "moderate"),
        ("ltpp", 19.1, 19.1, "high"),
        ("ltpp", 0, 6, "low"),
        ("ltpp", 0, 6.1, "low or moderate"),
        ("ltpp", 5, 20, "low or moderate or high"),
        ("ltpp", None, None, "undetermined"),
        ("astm-d6433", 10, 10, "medium"),
        ("aashto-reinforced", 0.3047, 0.3047, "insignificant"),
        ("aashto-reinforced", 0.3048, 0.3048, "moderate"),
        ("aashto-reinforced", 1.27, 1.27, "moderate"),
        ("aashto-reinforced", 1, 1.3, "moderate or wide"),
        ("aashto-prestressed", 0.23, 0.23, "wide"),
        ("aci-224r-deicing", 0.19, 0.19, "over guide"),
        ("0.2, 0.4", 0.3, 0.3, "0.2 to 0.4 mm"),
        ("1", 0, 0.9, "up to 1 mm"),
    ],
)
def test_classes(name, low, high, expected):
    standard, other = find_standard(name), (99, 99)
    crack = ranged((low, high), other) if standard.width == "mean" else ranged(other, (low, high))
    assert standard.classify(crack) == expected


def test_a_span_of_classes_ranks_by_the_worse():
    classes = STANDARDS["ltpp"].classes
    order = [
        "low",
        "undetermined",
        "low or moderate",
        "moderate",
        "low or moderate or high",
        "moderate or high",
        "high",
    ]
    assert sorted(set(order), key=lambda name: severity_rank(name, classes)) == order
    assert severity_names(classes) == [name for name in order if name != "undetermined"]
    assert [worst_class(name, classes) for name in order[-3:]] == [2, 2, 2]


def test_length_is_classed_by_stretch_and_a_pore_adds_no_class(band, photograph):
    coverage = np.maximum(band(300, 6), band(100, 14, centre=(260.3, 159.8)))
    coverage = np.maximum(coverage, band(18, 24, centre=(80, 159.8)))
    measuring = Measuring(mm_per_px=0.1, severity="0.3,1,2")
    (crack,), _ = measuring.measure(coverage > 0.1, photograph(coverage))
    assert crack.severity == "1 to 2 mm"
    assert crack.length_mm_by_severity == pytest.approx({"0.3 to 1 mm": 20, "1 to 2 mm": 10}, abs=1.6)
    assert sum(crack.length_mm_by_severity.values()) == pytest.approx(crack.length_mm, abs=0.01)


@pytest.mark.parametrize("name", [*STANDARDS, "0.2,0.4"])
def test_a_standard_comes_back_whole_from_a_runs_settings(name):
    measuring = Measuring(severity=name, severity_width="mean")
    stored = json.loads(json.dumps(measuring.to_json()))["severity"]
    assert Standard.from_json(stored) == measuring.standard
    assert (Standard.from_json(stored).surface == "asphalt") == (name in ("ltpp", "astm-d6433"))


def test_the_width_to_class_by_can_be_chosen():
    crack = ranged((5, 5), (20, 20))
    assert find_standard("ltpp", "max").classify(crack) == "high"


@pytest.mark.parametrize(
    "options",
    [
        *({"severity": text} for text in ("pci", "", "0.4,0.2", "0,2", "nan", "0.2;0.4")),
        {"mm_per_px": 0},
        {"marker_mm": float("nan")},
        {"mm_per_px": 1, "marker_mm": 100},
        {"severity_width": "max"},
        {"road_direction_deg": float("inf")},
    ],
)
def test_wrong_options_are_refused(options):
    with pytest.raises(InputError):
        Measuring(**options)


@pytest.mark.parametrize(
    ("angles", "road", "kind"),
    [
        ([80], 90, "longitudinal"),
        ([170], 90, "transverse"),
        ([170], 0, "longitudinal"),
        ([20], -150, "longitudinal"),
        ([0, 90], 0, "longitudinal"),
        ([80, 100], 90, "longitudinal"),
    ],
)
def test_kinds(band, angles, road, kind):
    mask = sum(band(250, 4, angle) for angle in angles) > 0.5
    (crack,), _ = Measuring(road_direction_deg=road).measure(mask, None)
    assert crack.kind == kind
