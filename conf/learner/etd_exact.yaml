update: rlrun.learners.emphatic.etd_exact
label: ETD (exact emphasis)
color: "#225522"
alpha: 2**-8
