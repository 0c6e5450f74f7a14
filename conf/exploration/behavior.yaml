_target_: rlrun.exploration.rules.behavior
label: the task's behaviour
modes: [prediction]
