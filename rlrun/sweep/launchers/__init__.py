"""Spreading chunks over the jobs of a Hydra launcher, such as joblib or Slurm.

A launcher's job is called a *shard* here, to tell it from rlrun's own `Job`. Each shard has a share of the chunks.
The shards and the command meet in the results folder, which must be on a file system that they all see.

`launcher` checks the launcher's keys. `shards` shares the chunks out, and `shard_work` is what each shard then does.
They talk through the files of a `launch`. Meanwhile `supervise` follows them, and on a cluster it asks `slurm`.
"""
