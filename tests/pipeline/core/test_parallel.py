import logging
import operator
import subprocess
import sys
import time

import pytest

from pipeline import InputError
from pipeline.core.parallel import on_cluster
from tests.helpers import ROOT

CLUSTER = """
import distributed
cluster = distributed.LocalCluster(
    n_workers=1, threads_per_worker=1, processes=False,
    host="127.0.0.1", protocol="tcp", dashboard_address=None,
)
print(cluster.scheduler_address, flush=True)
input()
"""


@pytest.fixture
def cluster():
    pytest.importorskip("distributed")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", CLUSTER], cwd=ROOT, **pipes) as process:
        yield process, process.stdout.readline().strip()
        process.kill()


def test_a_lost_scheduler_is_named_and_a_jobs_own_error_is_left_alone(cluster, caplog, monkeypatch):
    process, address = cluster
    monkeypatch.setattr(logging.getLogger("distributed"), "propagate", True)
    with pytest.raises(TypeError):
        list(on_cluster(operator.neg, ["text"], address))

    results = on_cluster(time.sleep, [0.01] * 400, address)
    next(results)
    process.kill()
    with pytest.raises(InputError, match=r"scheduler at tcp.* was lost\. Run the same command"):
        list(results)
    assert "Traceback" not in caplog.text
