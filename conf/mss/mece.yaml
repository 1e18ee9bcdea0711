# The correlated equilibrium of maximum entropy
_target_: psro_ro.solvers.MECE
