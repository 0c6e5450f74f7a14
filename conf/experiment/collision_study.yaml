title: Off-policy prediction on the Collision task
about: >-
  Ghiassian and Sutton, arXiv 2106.00922: eleven learners at 16,416 settings, with 50 runs of each. GEM-ETD, which they
  did not study, is added. LSTD and LSETD are reference lines.

shared:
  task: collision
  runs: 50
  metrics: [rmsve]
  alpha: 2**-18..2**0
  lmbda: &lambdas [0, 0.1, 0.2, 0.3, 0.5, 0.75, 0.875, 0.9, 0.9375, 0.96875, 0.984375, 1]

sweeps:
  - {learner: td}
  - {learner: [gtd, gtd2, htd, pgtd2], eta: 2**-6..2**8}
  - {learner: tdrc, eta: 1, tdrc_beta: 1}
  - {learner: etd}
  - {learner: etdlb, beta: [0, 0.2, 0.4, 0.6, 0.8, 1]}
  - {learner: [tb, vtrace]}
  - {learner: abtd, zeta: *lambdas}
  - {learner: gemetd, gem_alpha: 2**-14..2**-2, gem_beta: [0, 0.001, 0.01, 0.1]}
  - {learner: [lstd, lsetd], lmbda: [0, 0.9], beta: 0.9}

figures:
  sensitivity:
    kind: sensitivity
    panels: [learner]
    lines: [lmbda|zeta]
    ylim: &errors [0, 0.8]
  emphatic:
    kind: sensitivity
    where: {learner: [etd, etdlb], lmbda: 0}
    panels: [learner]
    lines: [beta]
    ylim: *errors
  gradient:
    kind: sensitivity
    where:
      - {learner: [gtd, gtd2, htd, pgtd2], lmbda: 0, eta: [2**-4, 1, 16, 256]}
      - {learner: tdrc, lmbda: 0}
    panels: [learner]
    lines: [eta]
    ylim: *errors
  best_gradient:
    kind: curves
    where: {learner: [td, gtd, gtd2, htd, pgtd2, tdrc], lmbda: [0, 0.9]}
    panels: [lmbda]
    reference: {learner: lstd}
    ylim: *errors
  best_emphatic:
    kind: curves
    where: {learner: [td, etd, etdlb], lmbda: [0, 0.9]}
    panels: [lmbda]
    reference: {learner: [lstd, lsetd]}
    ylim: *errors
  best_cut_traces:
    kind: curves
    where: {learner: [td, tb, vtrace, abtd], lmbda|zeta: [0, 0.9]}
    panels: [lmbda|zeta]
    reference: {learner: lstd}
    ylim: *errors
  chosen:
    kind: curves
    title: Learning at λ = 0
    where:
      - {learner: td, lmbda: 0, alpha: 2**-5}
      - {learner: etd, lmbda: 0, alpha: 2**-8}
      - {learner: gtd, lmbda: 0, alpha: 2**-10, eta: 16}
      - {learner: pgtd2, lmbda: 0, alpha: 2**-7, eta: 16}
      - {learner: gemetd}
    reference: {learner: [lstd, lsetd], lmbda: 0}
    ylim: *errors
  waterfall:
    kind: waterfall
    ylim: *errors
  values:
    kind: values
    where:
      - {learner: [td, pgtd2, etd], lmbda: 0}
      - {learner: gemetd}
  gemetd:
    kind: heatmap
    where: {learner: gemetd}
    y: gem_alpha
    panels: [gem_beta]

checks:
  # Read by eye from the paper's figures. Its 50 feature sets are one sample, whose error no runs of ours can shrink.
  - source: figure
    runs: 50
    precision: 0.01
    fresh_runs: 400
    each:
      - name: λ = 0
        where: {lmbda|zeta: 0}
        each:
          - {name: TD at α = 2**-5, where: {learner: td, alpha: 2**-5}, expected: 0.32}
          - {name: GTD, where: {learner: gtd}, expected: &like_td [0.32, 0.33]}
          - {name: GTD2, where: {learner: gtd2}, expected: *like_td}
          - {name: HTD, where: {learner: htd}, expected: *like_td}
          - {name: TDRC, where: {learner: tdrc}, expected: *like_td}
          - {name: Tree Backup, where: {learner: tb}, expected: *like_td}
          - {name: V-trace, where: {learner: vtrace}, expected: *like_td}
          - {name: ABTD, where: {learner: abtd}, expected: *like_td}
          - {name: Proximal GTD2, where: {learner: pgtd2}, expected: 0.18}
          - {name: ETD, where: {learner: etd}, expected: 0.125}
          - {name: ETD at β = 0, where: {learner: etdlb, beta: 0}, expected: 0.32}
          - {name: ETD at β = 0.2, where: {learner: etdlb, beta: 0.2}, expected: 0.28}
          - {name: ETD at β = 0.4, where: {learner: etdlb, beta: 0.4}, expected: 0.21}
          - {name: ETD at β = 0.6, where: {learner: etdlb, beta: 0.6}, expected: 0.155}
          - {name: ETD at β = 0.8, where: {learner: etdlb, beta: 0.8}, expected: 0.13}
          - {name: ETD at β = 1, where: {learner: etdlb, beta: 1}, expected: 0.13}
      - name: λ = 1
        where: {lmbda|zeta: 1}
        expected: [0.10, 0.11]
        each:
          - {name: TD, where: {learner: td}}
          - {name: GTD, where: {learner: gtd}}
          - {name: GTD2, where: {learner: gtd2}}
          - {name: HTD, where: {learner: htd}}
          - {name: Proximal GTD2, where: {learner: pgtd2}}
          - {name: TDRC, where: {learner: tdrc}}
          - {name: ETD, where: {learner: etd}}
          - {name: ETD at its best β, where: {learner: etdlb}}
          - {name: Tree Backup, where: {learner: tb}, expected: 0.165}
          - {name: V-trace, where: {learner: vtrace}, expected: 0.165}
          - {name: ABTD, where: {learner: abtd}, expected: 0.165}
  # The order of the learners is a tighter test, as two learners' runs share their feature sets.
  - source: figure
    fresh_runs: 400
    each:
      - name: λ = 0
        where: {lmbda: 0}
        each:
          - {name: Proximal GTD2 minus TD, where: {learner: pgtd2}, beats: {learner: td, lmbda: 0}}
          - {name: ETD minus Proximal GTD2, where: {learner: etd}, beats: {learner: pgtd2, lmbda: 0}}
      - name: λ = 1
        where: {learner: td, lmbda: 1}
        each:
          - {name: TD minus Tree Backup, beats: {learner: tb, lmbda: 1}}
          - {name: TD minus V-trace, beats: {learner: vtrace, lmbda: 1}}
          - {name: TD minus ABTD, beats: {learner: abtd, zeta: 1}}
  - source: simulated
    runs: 400
    precision: 0.0005
    fresh_runs: 2000
    each:
      - {name: "λ = 0, TD", where: {learner: td, lmbda: 0}, expected: 0.331, sd: 0.154}
      - {name: "λ = 0, ETD", where: {learner: etd, lmbda: 0}, expected: 0.124, sd: 0.045}
      - {name: "λ = 1, TD", where: {learner: td, lmbda: 1}, expected: 0.107, sd: 0.022}
      - {name: "λ = 1, V-trace", where: {learner: vtrace, lmbda: 1}, expected: 0.168, sd: 0.075}
