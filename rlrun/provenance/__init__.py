"""The user's code and data: loading it, finding all that it rests on, and keeping copies.

Loading:   `code` loads a choice's function, once `forget` has dropped the modules that were edited.
Finding:   `sources` follows imports, and `objects` walks a notebook's definitions, with `bytecode` and `parts`.
           `watching` notes in `records` the files that are opened, and `uses` has those opened during runs.
           Results also rest on environment `variables`, and on the `revisions` of rlrun's own functions.
Keeping:   `keep` copies it all to the results folder, with notebooks' `definitions` as text and the state of `git`.
"""
