# NPRO with ro.baseline=0, the paper's own formula, under a name that a sweep can use
defaults:
  - npro
  - _self_

baseline: 0
