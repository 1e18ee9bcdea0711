# As mwce, with ties broken at random
_target_: psro_ro.solvers.RMWCE
