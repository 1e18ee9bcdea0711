# A random joint distribution
_target_: psro_ro.solvers.Dirichlet
