update: rlrun.learners.gradient.residual_gradient
label: Residual gradient
color: "#FFAABB"
ranges: {kappa: [0, 1]}
alpha: 2**-5
kappa: 1
