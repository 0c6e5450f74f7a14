update: rlrun.learners.gem.xetd
label: X-ETD
color: "#BBAA77"
step_sizes: {w: [alpha], u: [gem_alpha]}
alpha: 2**-8
gem_alpha: 2**-10
