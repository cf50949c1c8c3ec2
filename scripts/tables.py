"""Train every row of one of the manual's tables, and print it: `python scripts/tables.py swin --minutes 10`.

Finished rows are kept in the output folder, so the same command goes on after an interruption.
"""

import argparse
from pathlib import Path
from typing import Any

import crackkeras
from crackkeras import cli

Row = dict[str, Any]


def depthcracknet(dataset: str, split: str, **options: bool) -> Row:
    steps = {"crack500": 5000, "deepcrack": 2500}[dataset]
    return {"model": "depthcracknet", "dataset": dataset, "split": split, "steps": steps, "options": options}


def swin(dataset: str, recipe: str = "swin_denseaspp", **options: Any) -> Row:
    return {"recipe": recipe, "dataset": dataset, "options": options}


def beside_deeplab(recipe: str) -> dict[str, Row]:
    return {
        f"{dataset}-{name}": swin(dataset, recipe, **options)
        for dataset in ("merged", "deepcrack")
        for name, options in (("deeplabv3plus", DEEPLAB), ("swin-denseaspp", {}))
    }


DEEPLAB = {"encoder": "resnet50", "dense_aspp": False, "squeeze_excite": False}
PARTS = {
    name: {"dce": parts > 0, "tmsa": parts > 1, "sde": parts > 2}
    for parts, name in enumerate(("baseline", "dce", "dce-tmsa", "dce-tmsa-sde"))
}
ON_PAPER_SPLIT = {"recipe": "depthcracknet-cpu", "split": "paper"}
BRIEFLY = {"batch_size": 8, "steps": 750, "epoch_steps": 750, "small_crops": 0.75, "live_norms": 0.85}
TABLES: dict[str, dict[str, Row]] = {
    "depthcracknet": {
        f"{dataset}-{split}": depthcracknet(dataset, split)
        for dataset in ("crack500", "deepcrack")
        for split in ("paper", "official")
    },
    "depthcracknet-cpu": {
        "crack500-paper": ON_PAPER_SPLIT | {"dataset": "crack500"},
        "crack500-paper-short": ON_PAPER_SPLIT | {"dataset": "crack500", "steps": 1500},
        "deepcrack-paper": ON_PAPER_SPLIT | {"dataset": "deepcrack", "steps": 1200},
        "both-official": {"recipe": "depthcracknet-both"},
    },
    "depthcracknet-ablation": {
        f"{dataset}-{name}": depthcracknet(dataset, "paper", **options)
        for dataset in ("crack500", "deepcrack")
        for name, options in PARTS.items()
    },
    "depthcracknet-ablation-cpu": {
        name: {"recipe": "depthcracknet-cpu", "dataset": "deepcrack", "steps": 1200, "options": options}
        for name, options in PARTS.items()
    },
    "swin": beside_deeplab("swin_denseaspp"),
    "swin-merged": {
        f"{network}-{split}": {"recipe": f"{network}-merged", "split": split}
        for split in ("official", "paper")
        for network in ("deeplabv3plus", "swin_denseaspp")
    },
    "swin-cpu": beside_deeplab("swin_denseaspp-cpu"),
    "swin-ablation": {
        "resnet": swin("merged", **DEEPLAB),
        "swin": swin("merged", dense_aspp=False, squeeze_excite=False),
        "swin-se": swin("merged", dense_aspp=False),
        "swin-se-denseaspp": swin("merged"),
    },
    "rivals-cpu": {
        recipe: BRIEFLY | {"recipe": recipe, "keep": "last"} for recipe in ("hairlinenet", "unet")
    },
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=TABLES)
    parser.add_argument("--rows", nargs="+", help="only these, as when rows are shared among machines")
    parser.add_argument("--seeds", type=int, default=1, help="runs of each row; the table gives their mean")
    parser.add_argument("--out", type=Path, default=Path("runs"))
    fields = {"minutes": float, "steps": int, "batch_size": int, "learning_rate": float}
    for field, kind in fields.items():
        parser.add_argument(f"--{field.replace('_', '-')}", type=kind, help="in place of the recipe's")
    given = parser.parse_args()
    changes = {field: value for field in fields if (value := getattr(given, field)) is not None}
    rows = TABLES[given.table]
    if not rows.keys() >= set(given.rows or ()):
        parser.error(f"the rows of {given.table} are {', '.join(rows)}")

    runs = []
    for name in given.rows or rows:
        for seed in range(given.seeds):
            run = given.out / given.table / f"{name}-{seed}"
            crackkeras.train(out=run, seed=seed, **rows[name] | changes)
            runs.append(str(run))
    cli.main(["table", "--", *runs])


if __name__ == "__main__":
    main()
