"""What readers and tasks tell the user about input that they accept. The plan shows and stores these."""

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
    if (notices := _collected.get()) is not None:
        notices.append(text)
