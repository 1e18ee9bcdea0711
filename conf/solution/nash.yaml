# As mss=nash
defaults:
  - /mss/nash@_here_
