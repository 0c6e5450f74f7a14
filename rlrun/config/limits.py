"""How large a command may be. Each limit lies far above real studies, and is checked before any work starts."""

from rlrun.errors import InputError

MAX_SETTINGS = 1_000_000
MAX_JOBS = 10_000
MAX_RUNS = 1_000_000
MAX_SCORES = 50_000_000  # settings × runs × metrics, which are all in memory when settings are ranked
MAX_POINTS = 1_000_001
MAX_CSV_ROWS = 50_000_000
MAX_STORED_GIGABYTES = 50


def refuse_over(count: float, limit: int, what: str, cure: str) -> None:
    """Refuse a command that has more of something than the limit."""
    if count > limit:
        raise InputError(f"This command has {count:,.0f} {what}. The limit is {limit:,}. {cure}")
