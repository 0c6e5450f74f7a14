_target_: rlrun.exploration.softmax.softmax
label: softmax
scheduled: [temperature]
evaluation_epsilon: 0
