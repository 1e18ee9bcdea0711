import psutil
import pytest

from psro_ro import Evaluate, Run, games
from psro_ro.cli import ahead
from psro_ro.solvers import pivoting
from psro_ro.solvers.correlated import dual_newton


@pytest.mark.parametrize(
    ("is_first", "cores", "concepts", "helpers"),
    [(True, 2, ["mgcce"], 1), (False, 2, ["mgcce"], 0), (True, 1, ["mgcce"], 0), (True, 2, [], 0)],
)
def test_a_helper_runs_only_where_it_helps_and_ends_with_the_run(
    monkeypatch, is_first, cores, concepts, helpers
):
    monkeypatch.setattr(ahead, "awaits_compiling", lambda kernel: is_first)
    monkeypatch.setattr(ahead, "thread_count", lambda: cores)
    before = set(psutil.Process().children())
    with ahead.compiling_ahead(Run(games.travelers_dilemma(), evaluate=Evaluate(concepts))):
        assert len(set(psutil.Process().children()) - before) == helpers
    assert set(psutil.Process().children()) <= before


def test_the_rehearsal_reaches_the_kernels(monkeypatch):
    called = set()
    for module, name in (dual_newton, "bounded_step"), (pivoting, "_lemke_howson"):

        def noted(*arguments, kernel=getattr(module, name), name=name):  # noqa: B008
            called.add(name)
            return kernel(*arguments)

        monkeypatch.setattr(module, name, noted)
    ahead.rehearse()
    assert len(called) == 2
