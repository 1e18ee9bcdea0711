# A coarse correlated equilibrium of maximum welfare
_target_: psro_ro.solvers.MWCCE
