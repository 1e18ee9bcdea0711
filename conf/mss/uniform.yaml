# Uniform over the population with its repeats: fictitious play
_target_: psro_ro.solvers.Uniform
