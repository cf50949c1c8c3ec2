"""Write docs/api.md from the docstrings: `python scripts/api_reference.py`.

The source is parsed, not imported, so that signatures read as they were written.
"""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
# Each heading, and the module that defines its last part.
DOCUMENTED = {
    "crackkeras.Detector": "detection/detector",
    "Result": "detection/result",
    "crackkeras.open_survey": "reporting/survey",
    "Survey": "reporting/survey",
    "Decider": "results/deciding",
    "Crack": "measuring/crack",
    "crackkeras.measuring.cracks.measure_cracks": "measuring/cracks",
    "crackkeras.load_dataset": "results/corrections",
    "Dataset": "data/dataset",
    "Split": "data/dataset",
    "Example": "data/dataset",
    "crackkeras.train": "training/fit",
    "crackkeras.training.losses.CrackLoss": "training/losses",
    "crackkeras.training.metrics.CrackScore": "training/metrics",
    "crackkeras.evaluate": "evaluation/evaluate",
    "Scores": "scoring/scores",
    "crackkeras.load_model": "models/loading",
    "crackkeras.hairlinenet": "models/hairlinenet",
    "crackkeras.carefulnet": "models/carefulnet",
    "crackkeras.depthcracknet": "models/depthcracknet",
    "crackkeras.swin_denseaspp": "models/swin_denseaspp",
    "crackkeras.training.export.export": "training/export/__init__",
    "crackkeras.InputError": "errors",
}


def describe(node: ast.FunctionDef | ast.ClassDef, title: str, level: int) -> list[str]:
    members = [member for member in node.body if isinstance(member, ast.FunctionDef)]
    called = (
        node
        if isinstance(node, ast.FunctionDef)
        else next((m for m in members if m.name == "__init__"), None)
    )
    parts = [f"{'#' * level} `{title}`"]
    if called and not called.decorator_list:
        arguments = re.sub(r"^self(, )?", "", ast.unparse(called.args))
        parts.append(f"`{title.rpartition('.')[2]}({arguments})`")
    text = re.sub(r"^(Args|Attributes|Returns|Raises):$", r"\1:\n", ast.get_docstring(node) or "", flags=re.M)
    text = re.sub(r"^    ([\w, ]+): ", r"- `\1`: ", text.replace("\n        ", " "), flags=re.M)
    parts.append(text.replace("\n    ", "\n"))
    for member in members if isinstance(node, ast.ClassDef) else ():
        if ast.get_docstring(member) and (member.name == "__call__" or not member.name.startswith("_")):
            parts += describe(member, f"{node.name}.{member.name}", level + 1)
    return parts


def reference() -> str:
    parts = ["# API reference", "`scripts/api_reference.py` makes this page from the docstrings."]
    for title, module in DOCUMENTED.items():
        tree = ast.parse((ROOT / "crackkeras" / f"{module}.py").read_bytes())
        definitions = {
            node.name: node for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)
        }
        parts += describe(definitions[title.rpartition(".")[2]], title, 2)
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    (ROOT / "docs" / "api.md").write_text(reference(), encoding="utf-8")
