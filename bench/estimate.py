"""Checks the inner loops of each tuned level for spills, and estimates their speed with llvm-mca.

The table is printed, or with --page it replaces that of a page. The exit status is 1 if a loop
spills, or if a GEMM is too slow on any core that runs in order or on all that do not.
"""

import argparse
import re
import subprocess
import sys
from itertools import product
from pathlib import Path

import pages
from loops import JUMP, Loop, is_armv7, kernel_loops

# For each level, its architecture and some cores that have it.
CORES = {
    "sse41": ("x86_64", "nehalem"),
    "avx2": ("x86_64", "broadwell", "skylake", "znver3"),
    "avxvnni": ("x86_64", "alderlake"),
    "avx512": ("x86_64", "icelake-server", "znver4"),
    "neon": ("aarch64", "cortex-a72", "cortex-a53"),
    "neon, ARMv7": ("thumbv7", "cortex-a9"),
    "dotprod": ("aarch64", "neoverse-n1", "cortex-a55"),
    "i8mm": ("aarch64", "neoverse-n2", "neoverse-v1"),
}
# The Cortex-A55 has the next level, but takes from this one the kernels that the next lacks.
INHERITED = {("neon", "gemm_i16x2"), ("neon", "depthwise_f32")}
IN_ORDER = "cortex-a9", "cortex-a53", "cortex-a55"  # The A9 is so in its NEON unit.
LEAST_SHARE = 0.85
LEAST_SHARE_IN_ORDER = 0.8
ITERATIONS = 100


def simulate(mca: str, architecture: str, core: str, instructions: list[str], field: str) -> float:
    lines = [
        re.sub(r"0x\w+$", "start", line) if JUMP.match(line) else line for line in instructions
    ]
    features = "+neon" if architecture == "thumbv7" else ""
    target = f"-mtriple={architecture}", f"-mcpu={core}", f"-mattr={features}"
    report = subprocess.run(
        [mca, *target, f"-iterations={ITERATIONS}"],
        input="\n".join(["start:", *lines, ""]),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout
    return float(re.findall(rf"{field}: +([\d.]+)", report)[0])


def share_of_limit(mca: str, architecture: str, core: str, loop: Loop) -> float:
    """The limit is what the core's units need for the loop's multiply-adds alone."""
    limit = simulate(mca, architecture, core, loop.arithmetic, "Block RThroughput")
    cycles = simulate(mca, architecture, core, loop.instructions, "Total Cycles") / ITERATIONS
    return limit / cycles


def main_loop(name: str, loops: list[Loop]) -> Loop:
    """A GEMM's whole tile, or the middle of a line of a 3x3 depthwise layer at stride 1."""
    straight = [loop for loop in loops if loop.is_straight] or loops
    if name.startswith("gemm"):
        return max(straight, key=lambda loop: (loop.multiplies, -len(loop.instructions)))
    return max(straight, key=lambda loop: loop.multiplies / len(loop.instructions))


def spills_of(name: str, loop: Loop) -> int:
    """A wide depthwise filter does not fit in 16 registers, and is read from the stack instead."""
    return loop.spills if name.startswith("gemm") else loop.spilled_accumulators


def is_fast(shares: dict[str, float]) -> bool:
    in_order = [share for core, share in shares.items() if core in IN_ORDER]
    others = [share for core, share in shares.items() if core not in IN_ORDER]
    return (
        bool(shares)
        and max(others, default=1) >= LEAST_SHARE
        and min(in_order, default=1) >= LEAST_SHARE_IN_ORDER
    )


def check(mca: str, level: str, name: str, loops: list[Loop]) -> tuple[pages.Row, bool]:
    """The kernel's row, and whether it passes."""
    architecture, *cores = CORES[level]
    if (level, name) in INHERITED:
        cores.append("cortex-a55")
    loop = main_loop(name, loops)
    shares = [share_of_limit(mca, architecture, core, loop) for core in cores if loop.is_straight]
    spills = sum(spills_of(name, each) for each in loops)
    estimates = ", ".join(f"{core} {share:.0%}" for core, share in zip(cores, shares))
    row = level, name.replace("_", " "), estimates, str(len(loops)), str(spills)
    return row, not spills and (name.startswith("depthwise") or is_fast(dict(zip(cores, shares))))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("builds", nargs="+", type=Path, help="CMake build folders")
    parser.add_argument("--llvm", default="", help="the suffix of LLVM's tools, such as -19")
    parser.add_argument("--page", type=Path)
    args = parser.parse_args()
    mca, objdump = "llvm-mca" + args.llvm, "llvm-objdump" + args.llvm
    checks = [
        check(mca, f"{level}, ARMv7" if is_armv7(compiled) else level, name, loops)
        for build, level, body in product(args.builds, CORES, ["gemm", "depthwise"])
        for compiled in build.glob(f"src/CMakeFiles/twite_{level}.dir/kernels/bodies/{body}.c.o")
        for name, loops in sorted(kernel_loops(objdump, compiled).items())
    ]
    head = "Level", "Kernel", "Share of the limit", "Inner loops", "Spills"
    table = pages.table(head, [row for row, _ in checks], text_columns=3)
    print(table)
    if args.page:
        pages.update_page(args.page, {"estimates": table})
    failed = [" ".join(row[:2]) for row, passed in checks if not passed]
    if failed or not checks:
        print("Failed:", ", ".join(failed) or "no kernel was found", file=sys.stderr)
    return int(bool(failed or not checks))


if __name__ == "__main__":
    sys.exit(main())
