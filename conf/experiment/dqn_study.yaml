# @package _global_
# The Nash rows of bargaining with DQN responses, and DQN's regret beside the exact: 15 runs
defaults:
  - override /game: bargaining
  - override /oracle: dqn

evaluate:
  every: 20
  learned: true

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      seed: range(5)
      ro: original,npro,swro
