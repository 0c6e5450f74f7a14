_target_: rlrun.targets.mixed_returns.lambda_return
label: Peng's Q(λ)
n: 8
window: sliding
