"""Doing a command's jobs: a checked plan, chunks of work, and the workers that store them."""
