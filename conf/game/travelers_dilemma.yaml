# The traveler's dilemma, a table whose first strategy is the highest claim
_target_: psro_ro.games.travelers_dilemma
lowest_claim: 1 # claims are the whole numbers from this
highest_claim: 5 # to this
bonus: 2.0 # whoever claims less takes this from the other
base: 1.0 # both get this, plus the lower claim
