# Nash of the game with the two players' payoffs swapped
_target_: psro_ro.solvers.Berge
select: first # or max_welfare: a slower search for the best equilibrium
