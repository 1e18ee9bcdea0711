# @package _global_
# Alpha from 0 to 1, fixed and annealed, with Nash targets in bargaining: 180 runs
defaults:
  - override /game: bargaining

evaluate:
  every: 20

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      seed: range(5)
      ro: npro,swro,sero
      anneal: none,linear
      alpha: 0.0,0.2,0.4,0.6,0.8,1.0
