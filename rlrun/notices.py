"""Notices: what the readers of files and the tasks tell the user about input that they accept.

Code at any depth calls `notify`, and a caller far above it collects the notices, for a plan or a chunk to store.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_collected: ContextVar[list[str] | None] = ContextVar("notices", default=None)


@contextmanager
def collected_notices() -> Iterator[list[str]]:
    """Collect the notices that this thread gives within a `with` block, each one once."""
    notices: list[str] = []
    token = _collected.set(notices)
    try:
        yield notices
    finally:
        _collected.reset(token)


def notify(text: str) -> None:
    """Give a notice. If nobody is collecting it is dropped, since a job only builds again what its plan has built."""
    notices = _collected.get()
    if notices is not None and text not in notices:
        notices.append(text)
