import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from psro_ro.support.errors import InputError
from psro_ro.support.workers.pool import Workers

# A scheduler runs whatever it is sent, so ours gets a network that holds nothing but loopback.
ISOLATED = [
    *("unshare", "--net", *["--map-root-user"] * (os.getuid() != 0), "sh", "-c"),
    'ip link set lo up && ip address add 127.0.0.2/8 dev lo && exec "$@"',
    "sh",
]


@pytest.mark.parametrize("address", ["", "local", "inproc://1/2", "http://host:80", "host"])
def test_only_an_address_is_taken(address):
    with pytest.raises(InputError, match="cluster: give a Dask scheduler's address"):
        Workers(address)


def test_a_real_scheduler_outlives_a_worker_and_is_missed_when_it_dies():
    pytest.importorskip("distributed")
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip("needs unshare, ip, and the right to make a network namespace")
    script = Path(__file__).with_name("with_scheduler.py")
    done = subprocess.run(
        [*ISOLATED, sys.executable, script], capture_output=True, text=True, timeout=120
    )
    assert done.stderr == "", done.stderr
    # On a busy machine the last attempt to connect may time out, and so give no reason.
    assert done.stdout.replace(" (Connection refused)", "").splitlines() == [
        "cluster: no Dask scheduler answers at 127.0.0.1:18787 [soon]",
        *["True"] * 4,
        "cluster: lost the Dask scheduler at tcp://127.0.0.1:18786 [soon]",
    ]
