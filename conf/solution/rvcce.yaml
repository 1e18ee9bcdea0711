# As mss=rvcce
defaults:
  - /mss/rvcce@_here_
