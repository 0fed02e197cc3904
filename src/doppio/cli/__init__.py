"""The `doppio` command. Handlers import what they need, so that --help answers at once."""

from __future__ import annotations

import argparse
import io
import logging
import os
import sys
from collections.abc import Sequence

from doppio import progress
from doppio.cli import recipe_commands, step_commands, user_commands
from doppio.cli.command import Command
from doppio.errors import DoppioError
from doppio.jobs.logs import PREFIX
from doppio.version import __version__

_EXAMPLE = "example: echo 'Hello world' | doppio translate exp/gettext_en-de_demo/final"


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    args = parser.parse_args(arguments)
    if args.command is None:
        parser.print_help(sys.stderr)
        return 2
    for stream in (sys.stdout, sys.stderr):  # a cluster job may have no locale
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    _show_log(logging.INFO if args.command in user_commands.COMMANDS else logging.DEBUG)
    try:
        args.command.run(args)
    except DoppioError as error:
        return _fail(str(error))
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        return _fail(f"{place}{error.strerror or error}. Mend that and run again.")
    except KeyboardInterrupt:
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    internal: list[Command] = [*step_commands.COMMANDS, *recipe_commands.COMMANDS]
    parser = argparse.ArgumentParser(
        prog="doppio",
        description="Train and run translation models. `doppio COMMAND --help` has an example.",
        epilog="run.sh and steps/ call these:\n  "
        + ", ".join(command.name for command in internal)
        + f"\n\n{_EXAMPLE}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"doppio {__version__}")
    parser.set_defaults(command=None)
    subparsers = parser.add_subparsers(metavar="COMMAND", title="commands")
    for command in [*user_commands.COMMANDS, *internal]:
        command.add_to(subparsers, listed=command not in internal)
    return parser


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        if record.levelno < progress.LEVEL:
            return record.getMessage()  # without the prefix, it stays in the job's log
        return f"{PREFIX}{'warning: ' * (record.levelno > logging.INFO)}{record.getMessage()}"


def _show_log(level: int) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    logger = logging.getLogger("doppio")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(level)


def _fail(message: str) -> int:
    print(f"{PREFIX}error: {message}", file=sys.stderr)
    return 1
