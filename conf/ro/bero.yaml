# The others' total alone, for mss=berge
_target_: psro_ro.objectives.others_total
