"""The head's Arm instructions, which an x86-64 build never runs, under emulation."""

import subprocess

import numpy as np
import pytest
from llvmlite import binding, ir

from headpose_edge.kernels import products
from support import needs

TRIPLE = "aarch64-linux-gnu"
I64 = ir.IntType(64)
CALL_SYSTEM = ".text; call_system: mov x8, x3; svc 0; ret\n"
WRITE, EXIT = 64, 93


def write_program(add, sums, weights, inputs):
    """It prints each case's new sums, and needs no C library."""
    module = ir.Module()
    start = ir.Function(module, ir.FunctionType(ir.VoidType(), []), "_start")
    system = ir.Function(module, ir.FunctionType(I64, [I64] * 4), "call_system")
    builder = ir.IRBuilder(start.append_basic_block())

    def variable(values):
        kind = ir.VectorType(ir.IntType(8 * values.itemsize), values.size)
        place = ir.GlobalVariable(module, kind, module.get_unique_name("values"))
        place.initializer = ir.Constant(kind, values.ravel().tolist())
        return place

    for case in zip(sums, weights, inputs, strict=True):
        places = [variable(values) for values in case]
        builder.store(add(builder, *map(builder.load, places)), places[0])
        text = builder.ptrtoint(places[0], I64), I64(case[0].nbytes)
        builder.call(system, [I64(1), *text, I64(WRITE)])
    builder.call(system, [I64(0), I64(0), I64(0), I64(EXIT)])
    builder.unreachable()
    return str(module)


@pytest.mark.parametrize(
    ("cpu", "add", "units"), [("cortex-a53", products._neon, 8), ("cortex-a76", products._dot, 4)]
)
def test_products_equal_plain_sums(cpu, add, units, tmp_path):
    assembler, linker = (needs.program(f"{TRIPLE}-{tool}") for tool in ("as", "ld"))
    emulator = needs.program("qemu-aarch64-static")
    random = np.random.default_rng(0)
    sums = random.integers(-(2**20), 2**20, (40, units), np.int32)
    weights = random.integers(-128, 128, (40, units, 4), np.int8)
    inputs = random.integers(0, 128, (40, 1, 4), np.int8).repeat(units, axis=1)
    weights[0], weights[1], inputs[:2] = -128, 127, 127

    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    machine = binding.Target.from_triple(TRIPLE).create_target_machine(cpu, codemodel="small")
    code = machine.emit_assembly(binding.parse_assembly(write_program(add, sums, weights, inputs)))
    (tmp_path / "products.s").write_text(code + CALL_SYSTEM)
    assemble = [assembler, f"-mcpu={cpu}", "products.s", "-o", "products.o"]
    subprocess.run(assemble, cwd=tmp_path, check=True)
    subprocess.run([linker, "products.o", "-o", "products"], cwd=tmp_path, check=True)
    printed = subprocess.check_output([emulator, "-cpu", cpu, tmp_path / "products"])

    expected = sums + (weights.astype(np.int32) * inputs).sum(axis=2)
    assert np.frombuffer(printed, np.int32).tolist() == expected.ravel().tolist()
