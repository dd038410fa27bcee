"""Real jobs on this machine. Their assertions are in ranks_main.py. Starting a rank is dear, so checks share jobs."""

import json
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


def calls(*items):
    return json.dumps(items, default=str)


def kill_in_second_checkpoint(path, servers, victim):
    killed = launch(2 + servers, calls(["resumable", servers, path, victim]))
    assert killed.returncode != 0 and "signal 9" in killed.stdout, killed.stdout


def test_a_process_without_a_launcher_is_one_rank():
    done = python(MAIN, calls(["alone"]), timeout=180)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("variables", "refused"),
    [
        ({"SLURM_NTASKS": "4"}, True),
        ({"SLURM_NTASKS": "4", "SLURM_STEP_NUM_TASKS": "1"}, False),
        ({"PADDLE_TRAINERS_NUM": "4"}, True),
    ],
)
def test_a_rank_that_a_scheduler_started_never_trains_alone(monkeypatch, variables, refused):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    done = python("-c", "import oarlock_mpi; print(oarlock_mpi.size())", timeout=180)
    assert "the launcher started 4 ranks" in done.stderr if refused else done.stdout == "1\n"


def test_two_ranks_reach_the_weights_of_one_process_and_resume_a_killed_job(cases, tmp_path):
    kill_in_second_checkpoint(path := tmp_path / "checkpoint", servers=0, victim=0)
    assert "resumed from 3" in succeed(2, calls(["averaging", cases], ["resumable", 0, path]))


def test_four_ranks_reach_the_weights_of_one_process_also_with_two_servers_and_resume_a_killed_job(cases, tmp_path):
    kill_in_second_checkpoint(path := tmp_path / "checkpoint", servers=1, victim=2)
    assert "resumed from 3" in succeed(4, calls(["averaging", cases], ["serving", cases], ["resumable", 2, path]))


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ("raises", "rank 1 ends the job: ValueError: the data ran out"),
        ("returns", "rank 1 has ended early"),
        ("vanishes", "rank 1 has ended early"),
        ("finalizes", "rank 1 has ended early"),
        ("is_interrupted", "rank 1 ends the job: an earlier exchange with the other ranks was interrupted"),
        ("gives_up", "rank 1 ends the job: os._exit(3)"),
        ("never_starts", "Timeout (0:00:01)"),
    ],
)
def test_one_rank_ends_the_job(how, message):
    limit = "1" if how == "never_starts" else "120"
    done = launch(2, how, script=MAIN.with_name("ranks_failing.py"), OARLOCK_MPI_START_TIMEOUT=limit)
    assert done.returncode != 0 and message in done.stdout, done.stdout


def test_arrays_travel_in_pieces_and_a_script_may_finalize_mpi_itself():
    assert succeed(3, calls(["in_pieces"])).count("finalized") == 3


def test_the_example_learns_the_same_both_ways():
    script, losses = ROOT / "examples/distributed/train.py", []
    for servers in 0, 1:
        output = succeed(2 + servers, f"--servers={servers}", "--steps=100", "--device=reference", script=script)
        losses.append(float(re.findall(r"loss (\S+)", output)[-1]))
    assert losses[0] < 0.1 and losses[0] == pytest.approx(losses[1], abs=2e-4)
