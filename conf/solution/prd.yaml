# As mss=prd
defaults:
  - /mss/prd@_here_
