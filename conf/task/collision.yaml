_target_: rlrun.tasks.collision.collision
label: Collision
protocol:
  runs: 50
  steps: 20000
  network=mlp: {runs: 30}  # runs differ widely, as many of their features give two states the same input
  task.emphasis_features=tabular:
    learner=gemetd: {alpha: 2**-7, gem_alpha: 2**-3, gem_beta: 0}
    learner=gemetd_lambda: {alpha: 2**-8, gem_alpha: 2**-3, gem_beta: 0}
    learner=xetd: {gem_alpha: 2**-2}
