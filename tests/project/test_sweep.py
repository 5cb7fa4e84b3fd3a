"""bench/sweep.py, on a few layers. No ratio is near the limits that these tests set."""

import os
import subprocess
import sys

from support.engines import ROOT


def sweep(*arguments):
    paths = os.pathsep.join([str(ROOT / "tests"), os.environ.get("PYTHONPATH", "")])
    command = [sys.executable, ROOT / "bench" / "sweep.py", *arguments]
    return subprocess.run(
        command, env={**os.environ, "PYTHONPATH": paths}, capture_output=True, text=True
    )


def test_patterns_pick_layers_and_the_status_follows_the_worst_ratio():
    done = sweep("NEG int*", "RNN float32", "--worst", "1e9")
    names = sorted(" ".join(line.split()[3:5]) for line in done.stdout.splitlines()[1:-1])
    assert names == ["NEG int32", "NEG int64", "RNN float32"]
    assert done.returncode == 1 and "3 under 1e+09" in done.stdout
    assert sweep("NEG int32", "--worst", "0").returncode == 0


def test_a_pattern_without_layers_is_an_error():
    done = sweep("NEGATE")
    assert done.returncode == 2 and "no layer" in done.stderr
