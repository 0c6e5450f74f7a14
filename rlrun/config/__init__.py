"""From a command's words to its jobs: files and overrides become layers, which are merged once."""
