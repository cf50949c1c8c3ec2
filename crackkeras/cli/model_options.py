"""The options that choose a network."""

from typing import Annotated

from typer import Option

Model = Annotated[
    str | None,
    Option(help="A shipped network's name, or a trained model's folder.", show_default="carefulnet"),
]
Fast = Annotated[bool, Option("--fast", help="Run the small network alone: faster, with more false alarms.")]
