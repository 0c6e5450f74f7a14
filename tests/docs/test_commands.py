"""The tool that runs the manual's commands."""

import os
import sys
from pathlib import Path

import pytest

from tests.docs.commands import main

PAGE = """\
```python
# mine/hello.py
print("hello")
```

```sh
pip install . && python mine/hello.py
```

```text
stale
```

1. In a list:

    ```python
    print(1 + 1)
    ```

    ```text
    stale
    ```

This block is no output, since a sentence comes before it.

```text
kept
```
"""


@pytest.fixture(autouse=True)
def this_python_on_path(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


def test_a_stale_output_is_found_and_refreshed(capsys):
    page = Path("page.md")
    page.write_text(PAGE)
    assert main(["page.md"]) == 1
    assert capsys.readouterr().out.splitlines()[-1] == "1 not run, 2 ok, 2 DIFFERS"
    assert page.read_text(encoding="utf-8") == PAGE

    assert main(["page.md", "--write"]) == 0
    assert page.read_text(encoding="utf-8") == PAGE.replace("stale", "hello", 1).replace("stale", "2")


def test_a_failure_is_reported_unless_its_command_is_skipped(capsys):
    Path("page.md").write_text("```sh\npython missing.py\n```\n")
    assert main(["page.md"]) == 1
    assert "No such file" in capsys.readouterr().out
    assert main(["page.md", "--skip", "missing"]) == 0
