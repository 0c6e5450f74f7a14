_target_: rlrun.tasks.baird.baird_gem
label: Baird's chain with rewards
pi_solid: 0.05
protocol:
  runs: 30
  steps: 100000
  learner=gemetd:
    alpha: 0.1*2**-8
    gem_alpha: 0.025
    gem_beta: 0
