_target_: rlrun.tasks.chains.random_walk
label: Random walk
size: 5
pi_right: 0.6
protocol:
  runs: 200
  steps: 3000
  learner=gemetd:
    alpha: 2**-4
    gem_alpha: 2**-3
    gem_beta: 0.01
