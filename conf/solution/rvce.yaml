# As mss=rvce
defaults:
  - /mss/rvce@_here_
