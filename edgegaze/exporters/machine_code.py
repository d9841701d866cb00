"""This module compiles the tracker's kernels and arrays into one object file, for this machine or a Pi."""

import os
import platform
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numba
from llvmlite import binding as llvm
from numba.core.registry import cpu_target

from edgegaze.errors import EdgegazeError
from edgegaze.exporters.contract import filled
from edgegaze.exporters.memory import PLAN_OFFSET, blank_calibration, fresh_plan, laid_out
from edgegaze.guard import LIBRARY_MARK
from edgegaze.kernels.support.internals import compiled_code
from edgegaze.kernels.trackers import library
from edgegaze.kernels.trackers.track import track
from edgegaze.personal.model import Model, load
from edgegaze.vision.images import any_layout

PI_TRIPLE = "aarch64-unknown-linux-gnu"
FUNCTIONS = [
    f"edgegaze_{name}"
    for name in ("state_size", "reset", "seed", "update", "update_all", "learn", "forget", "save", "load")
]
"""The symbols that the library exports."""
# Numba compiles only for its host. With these settings it emits unoptimised LLVM code that suits any
# 64-bit processor with float16.
NEUTRAL = {
    "NUMBA_CPU_NAME": "generic",
    "NUMBA_CPU_FEATURES": "+f16c" if platform.machine() == "x86_64" else "",
    "NUMBA_OPT": "0",
    "NUMBA_LOOP_VECTORIZE": "0",
    "NUMBA_SLP_VECTORIZE": "0",
}


def host_cpu() -> str:
    """Return LLVM's name of the processor that Numba compiles for."""
    return str(numba.config.CPU_NAME or llvm.get_host_cpu_name())


def object_code(model: Model | None, cpu: str | None = None) -> tuple[bytes, int]:
    """Return the library's object file, and the size of one tracker state in bytes.

    model: the calibration to build in, or None
    cpu:   LLVM's name of an AArch64 processor to cross-compile for, or None for this machine's

    Raises an `EdgegazeError` if cross-compiling fails.
    """
    if cpu is None:
        module, block_size = _linked(model)
        return _machine(*cpu_target.target_context.codegen().magic_tuple()).emit_object(module), block_size
    # Numba reads its settings when it is imported, so compiling with `NEUTRAL` needs another process.
    with TemporaryDirectory() as scratch:
        code, saved = Path(scratch, "gaze.o"), Path(scratch, "model.gaze")
        command = [sys.executable, "-P", "-m", __name__, cpu, str(code)]
        if model:
            model.save(saved)
            command.append(str(saved))
        result = subprocess.run(command, capture_output=True, text=True, env=os.environ | NEUTRAL)
        if result.returncode:
            cause = result.stderr.splitlines() or ["it was killed, perhaps for lack of memory"]
            raise EdgegazeError(f"compiling for the {cpu} failed: {cause[-1]}")
        return code.read_bytes(), int(result.stdout)


def _cross_compile(cpu: str, output: str, model: str | None = None) -> None:
    """Write the object file for `cpu` to `output`, and print the size of one tracker state in bytes.

    `model` is the path of a saved model. This runs in the child process that `object_code` starts.
    """
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    (module, block_size), machine = _linked(load(model) if model else None), _machine(PI_TRIPLE, cpu, "")
    module.triple, module.data_layout = PI_TRIPLE, str(machine.target_data)
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    passes.getModulePassManager().run(module, passes)
    Path(output).write_bytes(machine.emit_object(module))
    print(block_size)


def _machine(triple: str, cpu: str, features: str) -> Any:
    """Return an LLVM target machine that emits optimised, position-independent code."""
    target = llvm.Target.from_triple(triple)
    return target.create_target_machine(cpu, features, opt=3, reloc="pic", codemodel="small")


def _linked(model: Model | None) -> tuple[Any, int]:
    """Return an LLVM module that exports only `FUNCTIONS`, and the size of one state in bytes."""
    plan = fresh_plan(model)
    blank_calibration(plan)
    memory, learner = laid_out(plan), plan.plan.learner
    # The arguments are examples, of which only the types matter. An integer also stands for an address. Each
    # value is the kernel's symbol and its LLVM module.
    kernels = {
        "track": compiled_code(track, any_layout(), 0.0, *plan.plan[1:5]),
        "reset": compiled_code(library.reset, 0, 0),
        "seed": compiled_code(library.seed, 0, 0, plan, 0),
        "update": compiled_code(library.update, 0, 0, plan, 0, 0, 0, 0, 0, 0.0, 0),
        "update_all": compiled_code(library.update_all, 0, 0, plan, 0, 0, 0, 0, 0, 0.0, 0, 0),
        "learn": compiled_code(library.learn, 0, 0, learner, 0.0, 0.0),
        "forget": compiled_code(library.forget, 0, 0, learner),
        "save": compiled_code(library.save, 0, 0, learner, 0, 0),
        "load": compiled_code(library.load, 0, 0, learner, 0, 0),
    }
    rom = memory.rom + LIBRARY_MARK.encode()
    text = filled(
        "library.ll.in",
        rom="\\" + rom.hex("\\"),
        rom_size=len(rom),
        block_size=memory.block_size,
        plan_offset=PLAN_OFFSET,
        learner_offset=memory.offsets[learner],
        **{name: symbol for name, (symbol, _) in kernels.items()},
    )
    whole = llvm.parse_assembly(text)
    for _, module in kernels.values():
        # Symbols with this linkage are linked only if used, which leaves out Numba's Python wrappers.
        _relink(module, "linkonce_odr")
        whole.link_in(module)
    _relink(whole, "internal")
    whole.verify()
    return whole, memory.block_size


def _relink(module: Any, linkage: str) -> None:
    """Give `linkage` to every symbol that a module defines, except private ones and `FUNCTIONS`."""
    for value in (*module.functions, *module.global_variables):
        is_private = value.linkage in (llvm.Linkage.internal, llvm.Linkage.private)
        if not (value.is_declaration or is_private or value.name in FUNCTIONS):
            value.linkage = linkage


if __name__ == "__main__":
    _cross_compile(*sys.argv[1:])
