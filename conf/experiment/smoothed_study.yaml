# @package _global_
# Uniform PSRO with entropy-smoothed responses (Wang and Wellman, Theorem 1): 20 runs
defaults:
  - override /game: random_table
  - override /mss: uniform
  - override /solution: uniform
  - override /oracle: smoothed

iterations: 2000
evaluate:
  concepts: [uniform]
  every: 20

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      seed: range(5)
      game.structure: zero_sum,potential
      oracle.decay: 0.0,0.5
