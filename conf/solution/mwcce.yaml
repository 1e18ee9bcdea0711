# As mss=mwcce
defaults:
  - /mss/mwcce@_here_
