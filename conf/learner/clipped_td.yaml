update: rlrun.learners.td.clipped_td
label: V-trace (clipped ρ)
color: "#AA3377"
alpha: 2**-5
