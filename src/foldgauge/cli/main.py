"""The entry point: pick the subcommand, and turn faults into a message and an exit status."""

import gc
import io
import itertools
import logging
import os
import sys

from cyclopts import App, CycloptsError, Parameter

from ..errors import InputError
from ..io.provenance import recording
from ..io.tables import printable
from ..parallel.garbage import defer_first_collection

_NAMES = """
    score explain validate confidence align assess benchmark rank ema landscape cluster progress ensemble uncertainty
    compare study measures warmup
"""
_COMMANDS = {name: f"foldgauge.cli.{name}" for name in _NAMES.split()} | {"serve": "foldgauge.web.command"}

# These take any number of files as text, and none of their options takes more than one value.
_OF_MANY_FILES = {"score", "validate", "confidence", "align", "landscape", "cluster", "uncertainty"}
_PARSED_FILES = 8


def _app(first: str) -> App:
    """Build the application. If `first` names a command, only that command is imported."""
    app = App(
        name="foldgauge",
        help="CASP's scores for predicted structures of proteins, nucleic acids and ligands.",
        default_parameter=Parameter(negative=()),
    )
    for at, name in enumerate([first] if first in _COMMANDS else _COMMANDS):
        app.command(f"{_COMMANDS[name]}:{name}", name=name)
        app[name].sort_key = at  # This imports the command, so that the help has its summary.
    return app


def _abridged(arguments: list[str]) -> tuple[list[str], dict[str, list[str]]]:
    """The arguments with one placeholder for the end of each long list of files, and what each stands for.

    Cyclopts takes a tenth as long over a file's name as scoring a small model takes, and longer in a long list.
    """
    kept, ends = list[str](), dict[str, list[str]]()
    for is_option, group in itertools.groupby(arguments, lambda word: word.startswith("-")):
        words = list(group)
        if not is_option and arguments[0] in _OF_MANY_FILES and len(words) > _PARSED_FILES:
            ends[placeholder := f"\0{len(ends)}"] = words[_PARSED_FILES:]  # No file has such a name.
            words[_PARSED_FILES:] = [placeholder]
        kept += words
    return kept, ends


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr)


def run(arguments: list[str]) -> int:
    """Run a command, and return 0 if all is done, 1 if some rows are errors, and 2 if nothing could be done."""
    log, notices = logging.getLogger("foldgauge"), _Notices()
    log.addHandler(notices)
    try:
        app = _app("".join(arguments[:1]))
        arguments, ends = _abridged(arguments)
        command, call, _ = app.parse_args(arguments, exit_on_error=False)
        with recording(" ".join(app.parse_commands(arguments)[0]), call):
            given = [word for each in call.args for word in ends.get(each, [each])] if ends else call.args
            status = int(command(*given, **call.kwargs) or 0)
        sys.stdout.flush()
        return status
    except CycloptsError:
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, OSError) as error:
        log.error("foldgauge: %s", error)
        return 2
    except MemoryError:
        log.error("foldgauge: there is not enough memory for this input; give fewer or smaller models or tables")
        return 2
    finally:
        log.removeHandler(notices)


def main() -> None:
    # Nothing here multiplies large matrices, and a pool of idle BLAS threads costs start-up time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    defer_first_collection()
    # A pipe gets the same bytes as a file. Windows would give it a code page that lacks most letters, and CR LF.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
