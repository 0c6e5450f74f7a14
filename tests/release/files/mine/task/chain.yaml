_target_: chain.py:chain
protocol: {alpha: 0.5, metrics: [length, return]}
