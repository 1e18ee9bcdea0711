# Each player mixes Nash with uniform
_target_: psro_ro.solvers.NashUniform
uniform_weight: 0.5 # the share of uniform, from 0 to 1
