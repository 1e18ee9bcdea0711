# A random pure profile
_target_: psro_ro.solvers.RandomJoint
