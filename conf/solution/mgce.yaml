# As mss=mgce
defaults:
  - /mss/mgce@_here_
