_target_: rlrun.tasks.series.series
label: Series
path: null  # a CSV file; without one, a generated series
protocol:
  steps: null  # as many as the series has
  prediction:
    learner: td
