update: rlrun.learners.td.clipped_td
label: V-trace (clipped ρ)
alpha: 2**-5
