"""The entry point: pick the subcommand, and turn faults into a message and an exit status."""

import gc
import io
import logging
import os
import sys

from cyclopts import App, CycloptsError, Parameter

from ..errors import InputError
from ..io.provenance import recording
from ..io.tables import printable

_NAMES = """
    score explain validate confidence align assess benchmark rank ema landscape cluster progress ensemble uncertainty
    compare study measures warmup
"""
_COMMANDS = {name: f"foldgauge.cli.{name}" for name in _NAMES.split()} | {"serve": "foldgauge.web.command"}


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


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr)


def run(arguments: list[str]) -> int:
    """Run a command, and return 0 if all is done, 1 if some rows are errors, and 2 if nothing could be done."""
    log, notices = logging.getLogger("foldgauge"), _Notices()
    log.addHandler(notices)
    try:
        app = _app("".join(arguments[:1]))
        command, call, _ = app.parse_args(arguments, exit_on_error=False)
        with recording(" ".join(app.parse_commands(arguments)[0]), call):
            status = int(command(*call.args, **call.kwargs) or 0)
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
    finally:
        log.removeHandler(notices)


def main() -> None:
    # Nothing here multiplies large matrices, and a pool of idle BLAS threads costs start-up time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Numba's import makes very many objects that live to the end. Collecting less often saves a fifth of a short run.
    gc.set_threshold(200_000)
    # A pipe gets the same bytes as a file. Windows would give it a code page that lacks most letters, and CR LF.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
