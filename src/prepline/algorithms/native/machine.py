"""Turn a loop's source into machine code for this processor, with LLVM."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from typing import Any

import llvmlite.binding as llvm

from prepline.algorithms.native.translation import translated


def compiled(source: str, types: Sequence[Any]) -> Callable[..., int]:
    """A function that takes NumPy arrays. Raises `OSError` where memory may not be made executable."""
    llvm.check_jit_execution()
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        cpu=llvm.get_host_cpu_name(), features=_features(), opt=2, jit=True
    )
    module = llvm.parse_assembly(translated(source, types))
    module.triple, module.data_layout = llvm.get_process_triple(), str(machine.target_data)
    module.verify()
    # The source says what to vectorize, so the lightest optimization serves. No level reorders floats.
    options = llvm.create_pipeline_tuning_options(speed_level=1)
    options.loop_vectorization = options.loop_interleaving = False
    passes = llvm.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    takes: list[Any] = [
        ctypes.c_int64 if t is int else ctypes.c_double if t is float else ctypes.py_object for t in types
    ]
    function = ctypes.CFUNCTYPE(ctypes.c_int64, *takes)(engine.get_function_address("kernel"))
    function.engine = engine  # type: ignore[attr-defined]  # The code lives as long as its engine.
    return function


def _features() -> str:
    try:
        return llvm.get_host_cpu_features().flatten()
    except RuntimeError:
        return ""  # LLVM cannot list them on every system. The processor's name then implies them.
