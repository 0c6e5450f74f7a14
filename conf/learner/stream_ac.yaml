update: rlrun.learners.streaming.stream_ac
label: Stream AC
color: "#8C510A"
modes: [discrete_actor, continuous_actor]
step_sizes: {w: [alpha], theta: [actor_alpha]}
alpha: 1
actor_alpha: 1
lmbda: 0.8
kappa: 2
actor_kappa: 3
entropy: 0.01
continuous_actor: {entropy: 0}  # there the exploration sets the noise
