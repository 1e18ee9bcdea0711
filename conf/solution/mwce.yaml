# As mss=mwce
defaults:
  - /mss/mwce@_here_
