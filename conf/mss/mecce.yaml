# The coarse correlated equilibrium of maximum entropy
_target_: psro_ro.solvers.MECCE
