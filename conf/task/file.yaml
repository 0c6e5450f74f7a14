_target_: rlrun.tasks.file.from_file
label: Own task
path: null
protocol:
  runs: 30
  prediction:
    steps: 20000
  action_values:
    alpha: 0.1
  discrete_actor:
    episodes: 1000
  learner=gemetd:
    prediction: {alpha: 2**-7, gem_alpha: 2**-5, gem_beta: 0}
