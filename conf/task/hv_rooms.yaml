_target_: rlrun.tasks.rooms.hv_rooms
label: High Variance Rooms
protocol:
  runs: 50
  steps: 50000
  learner=gemetd:
    alpha: 2**-8
    gem_alpha: 2**-8
    gem_beta: 0.01
