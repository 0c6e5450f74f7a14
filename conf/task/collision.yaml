_target_: rlrun.tasks.collision.collision
label: Collision
protocol:
  runs: 50
  steps: 20000
