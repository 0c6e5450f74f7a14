"""Readers for users' files and arrays. They never run code, and each complaint names the file and the place."""
