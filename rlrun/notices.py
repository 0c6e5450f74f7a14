"""What readers and tasks tell the user about input that they accept. A plan stores these, and so does a chunk."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_collected: ContextVar[list[str] | None] = ContextVar("notices", default=None)


@contextmanager
def collected_notices() -> Iterator[list[str]]:
    notices: list[str] = []
    token = _collected.set(notices)
    try:
        yield notices
    finally:
        _collected.reset(token)


def notify(text: str) -> None:
    """Outside `collected_notices` this says nothing, since a job only builds again what its plan has built."""
    notices = _collected.get()
    if notices is not None and text not in notices:
        notices.append(text)
