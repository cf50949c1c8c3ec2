"""The `crackkeras` command. Each command's file imports what is slow only when it runs."""

import sys

import typer

from crackkeras.cli.data import data
from crackkeras.cli.evaluate import evaluate
from crackkeras.cli.export import export
from crackkeras.cli.marker import marker
from crackkeras.cli.measure import measure
from crackkeras.cli.predict import predict
from crackkeras.cli.report import report
from crackkeras.cli.review import review
from crackkeras.cli.table import table
from crackkeras.cli.train import train
from crackkeras.cli.yardstick import yardstick
from crackkeras.errors import InputError

app = typer.Typer(
    help="Find, measure and report cracks in pavement and concrete.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.callback()(lambda: None)  # Keeps commands as subcommands, however few they are.
app.command()(predict)
app.command()(train)
app.command()(export)
app.command()(measure)
app.command()(review)
app.command()(report)
app.command()(evaluate)
app.command()(yardstick)
app.command()(table)
app.command()(marker)
app.add_typer(data, name="data")


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake becomes one line on standard error and exit status 2."""
    try:
        app(arguments, prog_name="crackkeras")
    except InputError as error:
        print(f"crackkeras: {error}", file=sys.stderr)
        sys.exit(2)
