"""This script compares an emulated CPU's results with the host's, and checks that its kernels use NEON.

Usage: check.py CPU OBJDUMP, after answers.py has run as "host" and as CPU. Each kernel's disassembly is left
in the folder named after the CPU. The exit status is 1 if a check fails.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

TOLERANCES = {
    "tracker: eye places": 0.01,
    "tracker: crops": 0.1,
    "colour crops": 0.01,
    "network: features": 0.005,
    "network: eyes": 0.005,
    "network: directions": 1e-3,
    "pupil": 0.01,
    "every face: eye places": 0.01,
}
"""The largest difference allowed in each result, in its own unit: pixels, grey levels, angles or features.
Some is expected, since the CPUs add in different orders. Raising one lets a larger fault pass."""
GAZE_TOLERANCE = 1e-4
"""The tolerance of every other result, in fractions of the screen. Raising it lets a larger fault pass."""
HOT = {
    "als.separate": ["fmla"],
    "contrast.normalise_contrast": ["fmla"],
    "eyes.novelty": ["fmla"],
    "follow._describe": ["fmla", "scvtf"],
    "follow.align": ["fmla"],
    "linear.linear_gaze": ["fmla"],
    "network.standardise": ["fmla", "scvtf"],
    "normalise.normalise": ["fmla", "scvtf"],
    "pupil.locate_pupil": ["fmla"],
    "rbf.kernel_gaze": ["fmla", "fcvtzs"],
    "sampling.sample": ["fmla"],
    "sampling.shrink": ["fmla", "uad"],
    "tiles.run_steps": ["fmla"],
}
"""The kernels that hold a frame's long loops, each with the vector mnemonics' prefixes that it must have.

fmla is a sum of products, uad a sum of bytes, scvtf part of the logarithm, and fcvtzs of the exponential.
Fetching a sample's pixels and the histograms' votes stay scalar, since NEON can neither gather nor scatter.
"""
# Arithmetic on whole vectors: loads, stores and moves do not count.
NEON = re.compile(
    r"(f(add|sub|mul|ml[as]|div|m(in|ax)|cm)|[us]?(add|adalp|ml[as]|mul))\w*\s+v\d+\.(4s|2d|8h|16b)"
)
BRANCH = re.compile(r"(?:b|b\.\w+|[ct]bn?z)\s.*?([0-9a-f]+) <")
"""Matches a branch instruction, and captures its target's address."""


def agrees(cpu: str) -> bool:
    """Print how far each of `cpu`'s results is from the host's, and return whether all pass.

    A result also fails if the host's is mostly NaN or nearly constant.
    """
    host, emulated, verdicts = np.load("host.npz"), np.load(f"{cpu}.npz"), []
    for name in host:
        ours, theirs, tolerance = host[name], emulated[name], TOLERANCES.get(name, GAZE_TOLERANCE)
        # Answers that are mostly refusals, or all alike, would agree without showing anything.
        is_telling = np.isfinite(ours).mean() > 0.5 and np.nanstd(ours, axis=0).max() > 10 * tolerance
        verdicts.append(is_telling and np.allclose(theirs, ours, rtol=0, atol=tolerance, equal_nan=True))
        distance, mark = np.nanmax(abs(ours - theirs)), "" if verdicts[-1] else "  FAILED"
        print(f"  {name:<24}differs by {distance:.1e}, of {tolerance:g} allowed{mark}")
    return all(verdicts)


def listings(cpu: str, objdump: str) -> Iterator[tuple[str, str]]:
    """Yield the name and disassembly of each kernel compiled for `cpu`, using the program `objdump`.

    The object files come from Numba's cache entries. They and their listings are left in the folder `cpu`.
    """
    Path(cpu).mkdir(exist_ok=True)
    for entry in sorted(Path(Path(f"{cpu}.folder").read_text()).rglob("*.nbc")):
        stored, code = entry.read_bytes(), Path(cpu, entry.name).with_suffix(".o")
        code.write_bytes(stored[stored.index(b"\x7fELF") :])
        text = subprocess.check_output([objdump, "-d", "--no-show-raw-insn", code], text=True)
        code.with_suffix(".s").write_text(text)
        name = entry.name.partition("-")[0]
        symbol = r"_ZN8edgegaze7kernels\w*?" + "".join(f"{len(part)}{part}" for part in name.split("."))
        if own := re.search(rf"^\w+ <{symbol}.*?(?:\n\n|\Z)", text, re.MULTILINE | re.DOTALL):
            yield name, own[0]


def innermost_loops(listing: str) -> list[list[str]]:
    """Return the instructions of each innermost loop in the disassembly `listing`.

    A loop is the code from a backward branch's target to that branch.
    """
    code = {int(at, 16): text for at, text in re.findall(r"^ +(\w+):\t(.*)", listing, re.MULTILINE)}
    jumps = [(int(found[1], 16), at) for at, text in code.items() if (found := BRANCH.match(text))]
    spans = [(start, end) for start, end in jumps if start < end and start in code]
    return [
        [code[at] for at in range(start, end + 4, 4) if at in code]
        for start, end in spans
        if not any(start <= a and b <= end and (a, b) != (start, end) for a, b in spans)
    ]


def uses_neon(cpu: str, objdump: str) -> bool:
    """Return whether every kernel in `HOT` has its vector instructions, and print each kernel's counts.

    A vectorised loop has a scalar twin for its last few elements, so not every loop can be NEON.
    """
    faults = dict.fromkeys(HOT, "it was not compiled")
    for name, listing in listings(cpu, objdump):
        loops = innermost_loops(listing)
        vectorised = [loop for loop in loops if any(map(NEON.match, loop))]
        if loops:
            print(f"  {name:<32}{len(vectorised):3} of {len(loops):3} innermost loops use NEON")
        if name in faults:
            code = "\n".join(line for loop in vectorised for line in loop)
            missing = [start for start in HOT[name] if not re.search(rf"^{start}\w*\s+v", code, re.MULTILINE)]
            faults[name] = f"no loop has a vector {' or '.join(missing)}" if missing else ""
    for name, fault in faults.items():
        if fault:
            print(f"  {name} FAILED: {fault}")
    return not any(faults.values())


if __name__ == "__main__":
    sys.exit(not all([agrees(sys.argv[1]), uses_neon(sys.argv[1], sys.argv[2])]))
