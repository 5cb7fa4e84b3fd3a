"""Finds the inner loops of GEMMs and depthwise kernels in compiled code."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

MULTIPLY = re.compile(
    r"(vfmadd231ps|vpdp\w+|v?pmaddwd|mulps|fmla|sdot|smmla|smull|smlal2?|smlsl2|vmlal?\.\w+)\s"
)
# The second half of a multiply-add that takes two instructions.
ACCUMULATE = re.compile(r"(v?paddd|addps|sadalp)\s")
JUMP = re.compile(r"(j\w+|b(?:\w\w)?(?:\.\w+)?|[ct]bn?z)\s(?:.*\s)?0x([0-9a-f]+)")
VECTOR_REGISTER = re.compile(r"%[xyz]mm(\d+)|\b[qdsv](\d+)\b")
# Only a tile's epilogue has these, so a loop with one is over tiles or channels.
EPILOGUE = re.compile(r"(v?cvtdq2ps|v?maxps|scvtf|fmax|fcvtl2?|vcvt|vmax|callq?|bl|retq?|pop)\b")


def vector_registers(line: str) -> list[str]:
    if line.startswith("v") and "%" not in line:  # On ARMv7, two d registers make a q.
        line = re.sub(r"\bd(\d+)", lambda half: f"q{int(half[1]) // 2}", line)
    return [x86 or arm for x86, arm in VECTOR_REGISTER.findall(line)]


@dataclass
class Loop:
    instructions: list[str]
    has_frame_pointer: bool

    @property
    def multiplies(self) -> int:
        return sum(bool(MULTIPLY.match(line)) for line in self.instructions)

    @property
    def arithmetic(self) -> list[str]:
        return [
            line for line in self.instructions if MULTIPLY.match(line) or ACCUMULATE.match(line)
        ]

    def touches_stack(self, line: str) -> bool:
        stack = r"\(%rsp|\[sp\b" + (r"|\(%rbp|\[x29\b" if self.has_frame_pointer else "")
        return bool(re.search(stack, line) and VECTOR_REGISTER.search(line))

    @property
    def spills(self) -> int:
        """Vectors that go to the stack or come from it."""
        return sum(map(self.touches_stack, self.instructions))

    @property
    def spilled_accumulators(self) -> int:
        """Of those, the results of multiply-adds, rather than weights that wait there."""
        sums: set[str] = set()
        count = 0
        for line in self.instructions:
            registers = vector_registers(line)
            if not registers:
                continue
            if line.startswith(("st", "vst")) or ("%" in line and line.endswith(")")):
                count += self.touches_stack(line) and not sums.isdisjoint(registers)
                continue
            *sources, target = registers if "%" in line else registers[::-1]
            is_copy = re.search("mov|vorr", line) and not sums.isdisjoint(sources)
            is_sum = is_copy or MULTIPLY.match(line) or ACCUMULATE.match(line)
            (sums.add if is_sum else sums.discard)(target)
        return count

    @property
    def is_straight(self) -> bool:
        return not any(map(JUMP.match, self.instructions[:-1]))


def loops_of(listing: str) -> list[Loop]:
    """The loops of one function that multiply, and hold no other that does."""
    lines = re.findall(r"^ *([0-9a-f]+):\s+([^#/\n]*(?:#[^ \n][^#/\n]*)*)", listing, re.MULTILINE)
    position = {int(address, 16): i for i, (address, _) in enumerate(lines)}
    code = [" ".join(re.sub(r"<.*>|\{vex\}|@.*", "", text).split()) for _, text in lines]
    has_frame_pointer = "movq %rsp, %rbp" in code or "mov x29, sp" in code
    loops = []
    last_end = -1
    for end, line in enumerate(code):
        jump = JUMP.match(line)
        start = position.get(int(jump[2], 16), end) if jump else end
        loop = Loop(code[start : end + 1], has_frame_pointer)
        if last_end < start < end and loop.multiplies:
            last_end = end
            if not any(map(EPILOGUE.match, loop.instructions)):
                loops.append(loop)
    return loops


def is_armv7(compiled: Path) -> bool:
    """Of the builds that are estimated, only that one is 32-bit ELF."""
    return compiled.read_bytes()[4] == 1


def kernel_loops(objdump: str, compiled: Path) -> dict[str, list[Loop]]:
    """By the name of each GEMM or depthwise kernel in an object file."""
    command = [objdump, "--disassemble", "--no-show-raw-insn", str(compiled)]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    _, *parts = re.split(r"^[0-9a-f]+ <(.+)>:$", text, flags=re.MULTILINE)
    loops: dict[str, list[Loop]] = {}
    for name, listing in zip(parts[::2], parts[1::2]):
        if name.startswith(("gemm_", "depthwise_")):
            loops.setdefault(re.sub(r"_(alone|taps\w+)$", "", name), []).extend(loops_of(listing))
    return loops
