# @package _global_
# Berge PSRO beside double oracle in the traveler's dilemma, from random starts: 40 runs
defaults:
  - override /game: travelers_dilemma

init: random

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      seed: range(10)
      mss: nash,berge
      ro: original,bero
