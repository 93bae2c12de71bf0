"""The entry point: gathers the commands, and turns errors into messages and exit statuses."""

import importlib
import pkgutil
import sys

import typer

from cluster.cli import commands
from dse.errors import DseError

INTERRUPTED = 130


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Find the best HLS pragmas for a C or C++ kernel in a few dozen tool runs.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    app.callback()(lambda: None)
    for module in pkgutil.iter_modules(commands.__path__):
        command = getattr(importlib.import_module(f"{commands.__name__}.{module.name}"), module.name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=module.name)
        else:
            app.command(module.name.rstrip("_"))(command)
    return app


def main() -> None:
    try:
        build_app()(prog_name="dse")
    except DseError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
