"""The `tracklace` command: parse, run, and turn what went wrong into a line and an exit status."""

import atexit
import gc
import logging
import os
import sys
import traceback
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NoReturn

from tracklace.errors import InputError
from tracklace_stages.cli.arguments import build_parser

BAD_INPUT, FAULT, INTERRUPTED = 2, 1, 130


def console() -> NoReturn:
    """The installed command."""
    gc.set_threshold(100_000)  # importing torch and pandas makes a million objects, none of them garbage
    status = FAULT
    atexit.register(lambda: _exit_at_once(status))  # registered first, so it runs after the libraries' own
    try:
        status = main()
    except SystemExit as stop:  # after --help or --version
        status = FAULT if stop.code else 0
    sys.exit(status)


def _exit_at_once(status: int) -> None:
    """Skip Python's teardown. It is slow, and aborts if one of Arrow's threads is still freeing a buffer."""
    with suppress(BrokenPipeError):
        sys.stdout.flush()
    os._exit(status)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line, and give its exit status."""
    try:
        arguments = build_parser().parse_args(argv)
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")  # its calls are small, and in threads of ours
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")  # or its idle threads spin for 0.1 s each
        warnings.filterwarnings("ignore", "`torch.jit.script`", FutureWarning)  # of torch-geometric's use
        from tracklace_stages.cli import commands

        with _logging_to_stderr():
            getattr(commands, arguments.handler)(arguments)
    except KeyboardInterrupt:
        print("tracklace: interrupted; the same command goes on from the finished work", file=sys.stderr)
        return INTERRUPTED
    except ExceptionGroup as group:
        return _print_errors(group.exceptions)
    except Exception as error:
        return _print_errors([error])
    return 0


def _print_errors(errors: Sequence[Exception]) -> int:
    """One line for each distinct error, and a traceback only for what may be a fault of ours."""
    sequences: dict[str, list[str]] = {}
    for error in errors:
        is_foreseen = isinstance(error, InputError | OSError | MemoryError)
        text = _one_line(error) if is_foreseen else "".join(traceback.format_exception(error)).rstrip()
        sequences.setdefault(text, []).extend(getattr(error, "__notes__", [])[-1:])
    for text, names in sequences.items():
        place = f"{names[0]}: " if len(names) == 1 and names[0] not in text else ""
        print(f"tracklace: error: {place}{text}", file=sys.stderr)
    return BAD_INPUT if all(map(_is_bad_input, errors)) else FAULT


def _one_line(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory; use fewer workers, or split the sequence"
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        reason = os.strerror(error.errno) if error.errno and error.filename else error
        return f"{place}{reason}; mend that and run again, and finished work is kept"
    return " ".join(str(error).splitlines())


def _is_bad_input(error: Exception) -> bool:
    wrong_path = (
        FileNotFoundError | FileExistsError | NotADirectoryError | IsADirectoryError | PermissionError
    )
    return isinstance(error, InputError | wrong_path)


@contextmanager
def _logging_to_stderr() -> Iterator[None]:
    """Each message once, however many workers or sequences repeat it, and clear of any progress bar."""
    from tqdm import tqdm

    said = set()

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if (message := record.getMessage()) not in said:
                said.add(message)
                tqdm.write(f"tracklace: {message}", sys.stderr)

    handler, loggers = Handler(), [logging.getLogger(name) for name in ("tracklace", "tracklace_stages")]
    for logger in loggers:
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeHandler(handler)
