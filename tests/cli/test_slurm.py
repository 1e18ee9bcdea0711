"""On a real Slurm: `scripts/local_slurm.sh python -m pytest -m slurm`."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.runs.forks import command, start
from tests.runs.jobs import TABLE, results

pytestmark = pytest.mark.slurm

SWEEP = (*TABLE, "mss=newest", "iterations=4", "hydra/launcher=slurm", "hydra.sweep.dir=study")


@pytest.fixture(autouse=True)
def only_the_local_slurm():
    """These tests pre-empt jobs, which a shared cluster's other users would not welcome."""
    settings = Path(os.environ.get("SLURM_CONF", os.devnull)).read_text()
    assert "ClusterName=local\n" in settings, "run this through scripts/local_slurm.sh"


def check_resumed(own, outcome):
    assert outcome.status == 0 and "1 jobs finished, 0 failed" in outcome.out, outcome
    (folder,) = Path("study").glob("travelers*")
    assert "Resuming from iteration 1." in (folder / "run.log").read_text()
    command(own, *TABLE, "mss=newest", "iterations=4", "hydra.run.dir=unbroken")
    assert results(folder) == results(Path("unbroken"))


def test_a_job_that_runs_out_of_time_is_requeued_and_resumes(own):
    limits = "hydra.launcher.timeout_min=1", "hydra.launcher.signal_delay_s=10"
    check_resumed(own, command(own, *SWEEP, "mss.accident=wait", *limits))
    (log,) = Path("study/.submitit").glob("*/*_log.out")
    assert "Job has timed out" in log.read_text() and "Requeued job" in log.read_text()


def test_a_pre_empted_job_is_requeued_and_resumes(own):
    process = start(own, *SWEEP, "mss.accident=wait")
    process.until(lambda: any(Path().glob("waiting-*")))
    subprocess.run(["srun", "--partition=urgent", "--cpus-per-task=2", "true"], check=True)
    check_resumed(own, process.wait())
    (log,) = Path("study/.submitit").glob("*/*_log.err")
    assert "PREEMPTION" in log.read_text()


def test_a_job_that_is_killed_stops_no_other(own):
    status, out, _ = command(own, *SWEEP, "mss.accident=die,none")
    assert status == 1 and "1 jobs finished, 1 failed" in out
    assert "Slurm ended it" in next(Path("study").glob("*accident-die*/run.log")).read_text()


def test_jobs_that_slurm_refuses_get_one_line(own):
    status, _, err = command(own, *SWEEP, "hydra.launcher.partition=nowhere")
    assert status == 1 and "Slurm refused the jobs" in err and "nowhere" in err
    assert "Traceback" not in err
