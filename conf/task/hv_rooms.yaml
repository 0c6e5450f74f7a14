_target_: rlrun.tasks.rooms.hv_rooms
label: High Variance Rooms
protocol:
  runs: 50
  steps: 50000
