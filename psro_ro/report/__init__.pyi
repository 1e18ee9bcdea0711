from .build import write_report as write_report
from .study import Study as Study
from .study import load_study as load_study
