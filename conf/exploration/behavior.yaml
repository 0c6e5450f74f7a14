_target_: rlrun.exploration.given.task_behavior
label: the task's behaviour
prefers: prediction
