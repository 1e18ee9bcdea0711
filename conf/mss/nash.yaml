# A Nash equilibrium, which makes the loop double oracle
_target_: psro_ro.solvers.Nash
select: first # or max_welfare: a slower search for the best equilibrium
