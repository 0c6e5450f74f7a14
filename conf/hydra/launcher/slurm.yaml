# rlrun experiment=rooms_study hydra/launcher=slurm hydra.launcher.partition=cpu shards=32
defaults:
  - submitit_slurm

name: rlrun
cpus_per_task: 4
mem_gb: 4
timeout_min: 60
max_num_timeout: 5  # a job that runs out of time is queued again, and goes on where it was
array_parallelism: 64
