"""Exceptions, their messages for users, and the log file of unexpected ones."""

import errno
import sqlite3
from contextlib import closing
from pathlib import Path
lazy import logging
lazy from logging.handlers import RotatingFileHandler

lazy import platformdirs

_MAX_LOG_BYTES = 1_000_000
_LOG_BACKUP_COUNT = 3


class EarmarkError(Exception):
    """An expected failure. Its message names the cause and the next step, and is shown to the user unchanged."""


class CaseInUseError(EarmarkError):
    """Another process holds the case's write lock. The case can still be opened read-only."""


class Cancelled(Exception):
    """Raised by a progress callback to cancel the call that it was passed to."""


def get_log_path() -> Path:
    """Return the path of the rotating log file, in the user's log directory."""
    return platformdirs.user_log_path("Earmark", appauthor=False) / "earmark.log"


def describe_error(error: BaseException) -> str:
    """Return the message to show for `error`."""
    if isinstance(error, EarmarkError):
        return str(error)
    if getattr(error, "errno", None) == errno.ENOSPC or getattr(error, "sqlite_errorname", "") == "SQLITE_FULL":
        return "The disk is full. Free some space and try again; the case keeps all earlier work."
    if isinstance(error, OSError):
        return f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}."
    if isinstance(error, sqlite3.Error):
        return f"The case's database could not be used ({error}). Check the disk, then verify the case."
    if isinstance(error, MemoryError):
        return "There is not enough memory. Close other programs, or use fewer recordings."
    return f"Internal error ({type(error).__name__}: {error}). The case keeps all earlier work."


def report_error(error: BaseException) -> str:
    """Return the message to show for `error`. An unexpected one is also logged, and the message names the log file."""
    message = describe_error(error)
    if isinstance(error, EarmarkError):
        return message
    path = get_log_path()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        handler = RotatingFileHandler(path, maxBytes=_MAX_LOG_BYTES, backupCount=_LOG_BACKUP_COUNT, encoding="utf-8")
    except OSError:  # an unwritable log must not replace the original error
        return message
    exc_info = type(error), error, error.__traceback__
    with closing(handler):
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        handler.handle(logging.makeLogRecord({"msg": ascii(message), "exc_info": exc_info}))
    return f"{message} The traceback is in {path}."
