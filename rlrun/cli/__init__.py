"""The `rlrun` command. `main` reads its `flags`, and hands its words to `commands` or to `folders`."""
