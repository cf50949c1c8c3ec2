import json
from types import SimpleNamespace

import pytest

from crackkeras.errors import InputError
from crackkeras.measuring.settings import Measuring
from crackkeras.measuring.severity import STANDARDS, Standard, find_standard


@pytest.mark.parametrize(
    ("name", "mean", "widest", "under", "expected"),
    [
        ("ltpp", 6, 30, None, "low"),
        ("LTPP", 6.1, 7, None, "moderate"),
        ("ltpp", 19.1, 20, None, "high"),
        ("ltpp", None, None, 6, "low"),
        ("ltpp", None, None, 6.1, "undetermined"),
        ("ltpp", None, None, None, "undetermined"),
        ("astm-d6433", 10, 12, None, "medium"),
        ("aashto-reinforced", 0.2, 0.31, None, "moderate"),
        ("aashto-reinforced", None, 1.3, 1.4, "wide"),
        ("aashto-reinforced", 0.2, 0.3048, None, "moderate"),
        ("aashto-reinforced", 0.2, 1.27, None, "moderate"),
        ("aashto-prestressed", 0.2, 0.23, None, "wide"),
        ("aci-224r-deicing", 0.1, 0.19, None, "over guide"),
        ("0.2, 0.4", 0.1, 0.3, None, "0.2 to 0.4 mm"),
        ("1", None, None, 0.9, "up to 1 mm"),
    ],
)
def test_classes(name, mean, widest, under, expected):
    crack = SimpleNamespace(mean_width_mm=mean, max_width_mm=widest, width_under_mm=under)
    assert find_standard(name).classify(crack) == expected


@pytest.mark.parametrize("name", [*STANDARDS, "0.2,0.4"])
def test_a_standard_comes_back_whole_from_a_runs_settings(name):
    measuring = Measuring(severity=name, severity_width="mean")
    stored = json.loads(json.dumps(measuring.to_json()))["severity"]
    assert Standard.from_json(stored) == measuring.standard
    assert (Standard.from_json(stored).surface == "asphalt") == (name in ("ltpp", "astm-d6433"))


def test_the_width_to_class_by_can_be_chosen():
    crack = SimpleNamespace(mean_width_mm=5, max_width_mm=20)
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
        ([0, 60, 120], 0, "pattern"),
        ([80, 100], 90, "longitudinal"),
    ],
)
def test_kinds(band, angles, road, kind):
    mask = sum(band(250, 4, angle) for angle in angles) > 0.5
    (crack,), _ = Measuring(road_direction_deg=road).measure(mask, None)
    assert crack.kind == kind
