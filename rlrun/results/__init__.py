"""A results folder: what it stores, and the tables and statistics that are made from that.

Start at results.py, which users see. Its tables query a `Dataset` (dataset.py), which reads the `Store` (store.py).
"""
