# Values that are linear in the task's features.
label: linear
