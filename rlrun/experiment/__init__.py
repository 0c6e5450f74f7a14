"""From a command to stored results: keys, then a checked plan, then chunks of work."""
