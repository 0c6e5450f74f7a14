"""Readers for users' files. They never run code, and each complaint names the file and the place."""
