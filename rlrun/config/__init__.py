"""From a command's words to its jobs.

1. `request` reads the words, the primary config and the experiment into layers of keys.
2. `choose` settles a task, a learner, an exploration and a target. `options` reads their files, and `protocol` the
   task's defaults for the others. These are layers too.
3. `resolve` stacks all the layers, has `layers` merge them, and has `space` multiply out the sweeps.
4. `unused` refuses a key that no job took.
"""
