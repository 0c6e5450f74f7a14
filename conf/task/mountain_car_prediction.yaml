_target_: rlrun.tasks.mountain_car.mountain_car_prediction
label: Mountain Car
protocol:
  runs: 30
  steps: 50000
  measure_every: 250
  prediction:
    learner: td
  learner=td: {alpha: 0.25}
