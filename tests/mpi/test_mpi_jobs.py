"""Real jobs on this machine. Their assertions are in ranks_main.py."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT, python

MAIN = Path(__file__).with_name("ranks_main.py")
MPIEXEC = shutil.which("mpiexec", path=Path(sys.executable).parent) or "mpiexec"


def launch(ranks, *args, script=MAIN, **variables):
    command = [MPIEXEC, "-n", str(ranks), sys.executable, "-W", "error", script, *args]
    env = {**os.environ, "MPIEXEC_TIMEOUT": "150", **variables}
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, env=env, text=True, timeout=180, **pipes)
    assert "TIMED OUT" not in done.stdout
    return done


def succeed(*args, **options):
    done = launch(*args, **options)
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    subprocess.run(["tar", "-xf", ROOT / "tests/data/cases/training.tar.xz", "-C", folder], check=True)
    return next(folder.rglob("mlp_sgd")).parent


def test_a_process_without_a_launcher_is_one_rank():
    done = python(MAIN, "alone", timeout=180)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("ranks", [2, 4])
def test_ranks_that_share_batches_reach_the_weights_of_one_process(cases, ranks):
    succeed(ranks, "averaging", cases)


def test_two_trainers_and_two_servers_match_one_process(cases):
    succeed(4, "serving", cases)


@pytest.mark.parametrize(("servers", "victim"), [(0, 0), (1, 2)])
def test_a_job_that_is_killed_in_a_checkpoint_resumes_from_the_one_before(tmp_path, servers, victim):
    job = 2 + servers, "resumable", str(servers), tmp_path / "checkpoint"
    killed = launch(*job, str(victim))
    assert killed.returncode != 0 and "signal 9" in killed.stdout, killed.stdout
    assert "resumed from 3" in succeed(*job)


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ("raises", "rank 1 ends the job: ValueError: the data ran out"),
        ("returns", "rank 1 has ended early"),
        ("vanishes", "rank 1 has ended early"),
        ("never_starts", "Timeout (0:00:01)"),
    ],
)
def test_one_rank_ends_the_job(how, message):
    done = launch(2, "failing", how, OARLOCK_MPI_START_TIMEOUT="1" if how == "never_starts" else "120")
    assert done.returncode != 0 and message in done.stdout, done.stdout


def test_the_example_learns_the_same_both_ways():
    script, losses = ROOT / "examples/distributed/train.py", []
    for servers in 0, 1:
        output = succeed(2 + servers, f"--servers={servers}", "--steps=100", "--device=reference", script=script)
        losses.append(float(re.findall(r"loss (\S+)", output)[-1]))
    assert losses[0] < 0.1 and losses[0] == pytest.approx(losses[1], abs=2e-4)
