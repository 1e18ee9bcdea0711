# As mss=rrd
defaults:
  - /mss/rrd@_here_
