# As mss=dirichlet
defaults:
  - /mss/dirichlet@_here_
