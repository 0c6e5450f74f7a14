update: rlrun.learners.actors.cacla
label: CACLA
color: "#117733"
modes: [continuous_actor]
step_sizes: {w: [alpha], theta: [actor_alpha]}
alpha: 0.5
actor_alpha: 0.02
