# @package _global_
# Nash with four objectives, before and after settling (Wang and Wellman, Table 4): 60 runs
defaults:
  - override /game: bargaining

settle: 150

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      seed: range(15)
      ro: original,npro,swro,sero
