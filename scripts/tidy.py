"""Runs clang-tidy on C and C++ files: tidy.py --builds FOLDER... -- FILE...

The kernels' bodies are compiled once for each level. All are checked at the first level, and at the
others only those that bring in each level's own headers.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

FOR_EVERY_ISA = "bodies/gemm.c", "bodies/depthwise.c", "avx512vbmi.c"


def analyzer_options(file: str, nodes: int) -> list[str]:
    """C++ gets a smaller budget, since its library's templates use up any."""
    budget = f"max-nodes={nodes // 5 if file.endswith('.cpp') else nodes}"
    return [f"--extra-arg={word}" for word in ("-Xclang", "-analyzer-config", "-Xclang", budget)]


def chosen_commands(builds: list[Path]) -> list[dict[str, str]]:
    chosen: dict[tuple[str, ...], dict[str, str]] = {}
    for build in builds:
        for entry in json.loads((build / "compile_commands.json").read_text()):
            command = entry["command"]
            level = (
                ["SIMDe"] if "-DTW_SIMDE" in command else re.findall(r"-DTW_ISA_NAME=\w+", command)
            )
            key = entry["file"], *(level if entry["file"].endswith(FOR_EVERY_ISA) else [])
            chosen.setdefault(key, entry)
    return list(chosen.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--builds", nargs="+", type=Path, required=True)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--nodes", type=int, required=True, help="the budget for each function")
    parser.add_argument("files", nargs="+")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(args.jobs) as pool:
        Path(folder, "compile_commands.json").write_text(json.dumps(chosen_commands(args.builds)))

        def passes(file: str) -> bool:
            options = analyzer_options(file, args.nodes)
            command = ["clang-tidy", "--quiet", "-p", folder, *options, file]
            done = subprocess.run(command, capture_output=True, text=True)
            if done.returncode:
                print(done.stdout or done.stderr, flush=True)
            return done.returncode == 0

        return int(not all(list(pool.map(passes, args.files))))


if __name__ == "__main__":
    sys.exit(main())
