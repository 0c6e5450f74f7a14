"""The results folder, and the tables and statistics that come out of it."""
