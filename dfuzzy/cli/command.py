"""One run of the command, from its arguments to its exit status."""

import gc
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from dfuzzy.cli.console import Console
from dfuzzy.cli.parser import parse, pipeline_from
from dfuzzy.errors import ClusterError, InputError

FAILED, INTERRUPTED = 1, 130
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def program() -> int:
    """The `dfuzzy` process, which looks for garbage less often and not at its exit.

    Imports and compiling make a million lasting objects, and searching them again and again would
    take a quarter of a short command.
    """
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    status = main()
    gc.freeze()
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    given = parse(sys.argv[1:] if arguments is None else arguments)
    with_traceback = given.pop("traceback", False)
    console = Console(quiet=given.pop("quiet", False))
    try:
        with console, _stopping_on_sigterm(), _keeping_interrupts(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: console.warn(str(message))
            pipeline_from(given).run(console)
    except KeyboardInterrupt:
        console.complain("Stopped. No file was left half written.")
        return INTERRUPTED
    except Exception as error:
        if with_traceback:
            raise
        console.complain(f"Error: {_explain(error)}")
        return FAILED
    return 0


@contextmanager
def _stopping_on_sigterm() -> Iterator[None]:
    """Job schedulers end work with SIGTERM, which should clean up as Ctrl-C does."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


@contextmanager
def _keeping_interrupts() -> Iterator[None]:
    """Python drops a Ctrl-C that lands in a finaliser, and every Dask future has one."""

    def interrupt_again(dropped: Any) -> None:
        if dropped.exc_type is not KeyboardInterrupt:
            return previous(dropped)
        threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()

    previous, sys.unraisablehook = sys.unraisablehook, interrupt_again
    try:
        yield
    finally:
        sys.unraisablehook = previous


def _explain(error: Exception) -> str:
    if isinstance(error, InputError | ClusterError):
        return str(error)
    if isinstance(error, OSError):
        if not error.strerror:
            return f"{type(error).__name__}: {error}"
        return f"{error.strerror}{f': {error.filename}' if error.filename else ''}."
    if isinstance(error, MemoryError):
        return "Out of memory. Ask for a smaller model, or run on a machine with more memory."
    return (
        f"{type(error).__name__}: {error}\n"
        "This was not expected. To see where it happened, add --traceback."
    )
