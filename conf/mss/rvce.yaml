# A random vertex of the correlated equilibria
_target_: psro_ro.solvers.RVCE
