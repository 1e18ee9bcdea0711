# As mss=mrcp
defaults:
  - /mss/mrcp@_here_
