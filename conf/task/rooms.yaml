_target_: rlrun.tasks.rooms.rooms
label: Rooms
protocol:
  runs: 50
  steps: 50000
