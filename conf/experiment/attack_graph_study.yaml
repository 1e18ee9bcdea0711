# @package _global_
# Nash with five objectives from random starts on an attack-graph pool, or on game.path: 75 runs
defaults:
  - override /game: attack_graph_pool
  - override /mss: nash

init: random
iterations: 40
evaluate:
  concepts: [max, nash]

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      ro: original,swro,npro,npro_literal,moro
      seed: range(15)
