# A Nash equilibrium, which makes the loop double oracle
_target_: psro_ro.solvers.Nash
select: first # or max_welfare: the best equilibrium (proven for two players), which is slower
