"""The errors that a user can act on."""

from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message is one line that names the place and the cause."""


class Cancelled(Exception):
    """Raised inside a job once the user has cancelled it."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place` (a file, a section) in front of input and file-system errors raised inside."""
    try:
        yield
    except InputError as error:
        error.args = (f"{place}: {error}",)
        raise
    except OSError as error:
        raise InputError(f"{place}: {error.strerror or error}") from error


def suggestion(word: str, known: list[str]) -> str:
    """A hint to append to a message about a misspelt `word`; empty if nothing is close."""
    folded = {name.casefold(): name for name in known}
    close = get_close_matches(word.casefold(), list(folded), n=1)
    return f' (did you mean "{folded[close[0]]}"?)' if close else ""
