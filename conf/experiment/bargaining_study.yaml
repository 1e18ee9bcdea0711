# @package _global_
# The 15 MSS-RO combinations on 15 seeds of bargaining (Wang and Wellman, Figures 1 to 4)
defaults:
  - override /game: bargaining
  - override /solution: nash

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      seed: range(15)
      mss: rrd,nash,uniform,mwcce,mgcce
      ro: original,npro,swro
