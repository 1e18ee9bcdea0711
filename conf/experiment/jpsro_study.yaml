# @package _global_
# JPSRO's three games, with (C)CE meta-solvers beside the classic ones: 72 runs
defaults:
  - override /solution: mwcce # every population is judged alike, by its best CCE

iterations: 40
evaluate:
  concepts: [max, mwcce]

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      game: kuhn_poker_3p,trade_comm,sheriff
      mss: mgcce,rmwcce,rvcce,mgce,uniform,prd,alpharank,random_joint
      seed: range(3)
