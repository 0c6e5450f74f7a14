"""Finding the package's files, and writing others so that a crash never leaves half of one."""

import hashlib
import io
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

PARTIAL = ".partial"
_PACKAGE = Path(__file__).parent
# A wheel has conf/ inside the package, and a checkout beside it.
CONFIG_FOLDER = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


@contextmanager
def atomic(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is whole and on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def copy_file(original: Path, copy: Path) -> None:
    with original.open("rb") as source, atomic(copy) as file:
        shutil.copyfileobj(source, file)


def content_digest(file: io.BufferedReader | io.BytesIO) -> str:
    return digest(hashlib.file_digest(file, "blake2b").digest())


def digest(content: object) -> str:
    """A short, stable name for bytes or for anything that JSON can hold."""
    data = content if isinstance(content, bytes) else json.dumps(content, sort_keys=True).encode()
    return hashlib.blake2b(data, digest_size=8).hexdigest()
