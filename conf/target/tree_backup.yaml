_target_: rlrun.targets.mixed_returns.tree_backup
label: Tree Backup
n: 8
window: sliding
