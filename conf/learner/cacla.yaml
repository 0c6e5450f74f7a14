update: rlrun.learners.actors.cacla
label: CACLA
modes: [continuous_actor]
step_sizes: {w: [alpha], theta: [actor_alpha]}
alpha: 0.5
actor_alpha: 0.02
