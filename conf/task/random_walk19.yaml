_target_: rlrun.tasks.chains.random_walk
label: 19-state random walk
size: 19
pi_right: 0.5
protocol:
  runs: 100
  episodes: 10
  learner=td:
    alpha: 0.3
  learner=gemetd:
    alpha: 2**-3
    gem_alpha: 2**-1
    gem_beta: 0.1
