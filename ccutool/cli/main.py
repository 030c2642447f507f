"""The entry point: every way of ending becomes an exit status here, and never a traceback."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress

from ccutool.cli import terminal
from ccutool.core.errors import CcuToolError, os_cause

BAD_INPUT, INTERRUPTED, CLOSED_PIPE = 2, 130, 141
_ENDINGS = (signal.SIGTERM, signal.SIGHUP)


def _dispatch(arguments: Sequence[str]) -> int:
    # Imported here, so that Ctrl-C during start-up is as quiet as later.
    import typer

    from ccutool.cli.app import build_command

    command = build_command(arguments[0] if arguments else None)
    try:
        status = command.main(list(arguments), "ccutool", standalone_mode=False)
    except typer.Abort:
        return INTERRUPTED
    except typer.TyperException as error:
        if not arguments:
            terminal.write_stderr(error.format_message() + "\n")
            return BAD_INPUT
        context = getattr(error, "ctx", None)
        hint = f" (see '{context.command_path} --help')" if context else ""
        raise CcuToolError(" ".join(error.format_message().split()).rstrip(".") + hint) from None
    terminal.flush()
    return status if isinstance(status, int) else 0


def _status_of(arguments: Sequence[str]) -> int:
    try:
        return _dispatch(arguments)
    except terminal.ClosedPipe:
        return CLOSED_PIPE
    except KeyboardInterrupt:
        return INTERRUPTED
    except CcuToolError as error:
        cause = str(error)
    except MemoryError:
        cause = "out of memory"
    except OSError as error:
        cause = os_cause(error)
    except Exception as error:
        if os.environ.get("CCUTOOL_TRACEBACK"):
            raise
        cause = f"internal error ({error!r}); please report it, with CCUTOOL_TRACEBACK=1 set"
    finally:
        terminal.stop_progress()
        with suppress(terminal.ClosedPipe, CcuToolError):
            terminal.release_output()
    terminal.complain(cause)
    return BAD_INPUT


def main(arguments: Sequence[str]) -> int:
    try:
        return _status_of(arguments)
    finally:
        terminal.redact_with(None)


def _unwind(number: int, frame: object) -> None:
    """End as at Ctrl-C, so that scratch files go. A closed terminal may send SIGHUP twice."""
    for ending in _ENDINGS:
        signal.signal(ending, signal.SIG_IGN)
    raise KeyboardInterrupt


def run() -> None:
    # numpy is used for bit operations only, so its linear algebra threads just slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Results are large and long-lived and hold few cycles; collecting often finds nothing.
    gc.set_threshold(200_000, 50, 50)
    for ending in _ENDINGS:
        if signal.getsignal(ending) != signal.SIG_IGN:  # as under nohup
            signal.signal(ending, _unwind)
    status = main(sys.argv[1:])
    with suppress(terminal.ClosedPipe, CcuToolError):
        terminal.flush()
    gc.freeze()
    sys.exit(status)
