"""This module is the entry point: it gathers the subcommands, and reports any failure in one line."""

import logging
import os
import pkgutil
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

import edgegaze
from edgegaze.cli import commands
from edgegaze.errors import EdgegazeError


def _print_version(asked: bool) -> None:
    """Print the version and exit, if `--version` was given."""
    if asked:
        print(f"edgegaze {edgegaze.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Tell where people look, from low-resolution pictures of their eyes. Start with: edgegaze demo"""


def build_app() -> typer.Typer:
    """Return the Typer application, with a subcommand for each module in `commands`."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_root)
    for module in pkgutil.iter_modules(commands.__path__):
        app.command(module.name.replace("_", "-"))(
            import_module(f"{commands.__name__}.{module.name}").command
        )
    return app


def main() -> None:
    """Run the command line in `sys.argv` and exit. An expected failure prints one line and no traceback."""
    if sys.platform not in ("linux", "darwin"):
        sys.exit("edgegaze: this system is not supported: use 64-bit Linux or macOS (on Windows, WSL 2)")
    logging.basicConfig(format="edgegaze: %(message)s")
    logging.getLogger("edgegaze").setLevel(logging.INFO)
    # SIGTERM unwinds like Ctrl-C, so that outputs are flushed and cameras released.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        try:
            sys.exit(build_app()(sys.argv[1:] or ["--help"], prog_name="edgegaze", standalone_mode=False))
        finally:
            sys.stdout.flush()
    except EdgegazeError as error:
        _fail(str(error))
    except typer.TyperException as error:
        _fail(f"{error.format_message()} See --help.")
    except typer.Abort:
        _fail(None)
    except BrokenPipeError:
        _fail(None)
    except MemoryError:
        _fail("out of memory: close other programs, or use fewer or smaller pictures")
    except OSError as error:
        _fail(f"{error.filename or 'output'}: {error.strerror or error}")


def _fail(message: str | None) -> None:
    """Exit with status 1, printing any `message` on one line without addresses, which may hold passwords."""
    from edgegaze.sources.addresses import without_addresses

    message = message and without_addresses(message, sys.argv[1:])
    # Python flushes stdout once more at exit, and would report a broken or full one with a traceback.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(f"edgegaze: {' '.join(message.splitlines())}" if message else 1)
