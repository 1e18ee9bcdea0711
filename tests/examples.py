"""What tests of several parts share."""

from psro_ro import objectives

OBJECTIVES = [
    objectives.original,
    objectives.nash_product,
    objectives.social_welfare,
    objectives.social_equity,
    objectives.minimize_opponent,
    objectives.others_total,
]
