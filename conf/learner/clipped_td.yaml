update: rlrun.learners.td.clipped_td
label: V-trace(0)
color: "#999933"
alpha: 2**-5
