"""Writes report.html. It needs no Matplotlib: the figures reach it as finished images."""
