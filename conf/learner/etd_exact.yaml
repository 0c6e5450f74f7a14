update: rlrun.learners.emphatic.etd_exact
label: ETD (exact emphasis)
alpha: 2**-8
