"""Doing a command's jobs.

`plan` checks them, `resume` fits them to the results folder, and `runner` does the `chunks` that the store lacks.
The work is done `local`ly, by Hydra's `launchers`, or with a folder's `kept_code` in a `rerun`.
"""
