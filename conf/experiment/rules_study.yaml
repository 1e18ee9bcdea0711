# @package _global_
# How the off-path and tie rules move the Nash rows of bargaining: 60 runs
defaults:
  - override /game: bargaining

evaluate:
  every: 20

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      seed: range(5)
      ro: original,npro,swro
      oracle.off_path: lenient,firm
      oracle.ties: larger,smaller
