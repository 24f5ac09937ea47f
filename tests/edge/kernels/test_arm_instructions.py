"""The kernels' Arm instructions, which an x86-64 build never runs, under emulation."""

import subprocess

import numpy as np
import pytest
from llvmlite import binding, ir

from headpose_edge.kernels import products, votes
from headpose_edge.kernels.constants import LANES, STRIDE
from support import needs

TRIPLE = "aarch64-linux-gnu"
I64 = ir.IntType(64)
CALL_SYSTEM = ".text; call_system: mov x8, x3; svc 0; ret\n"
WRITE, EXIT = 64, 93


def write_program(operation, cases):
    """It prints the result for each case, and needs no C library."""
    module = ir.Module()
    start = ir.Function(module, ir.FunctionType(ir.VoidType(), []), "_start")
    system = ir.Function(module, ir.FunctionType(I64, [I64] * 4), "call_system")
    builder = ir.IRBuilder(start.append_basic_block())

    def variable(values):
        kind = ir.VectorType(ir.IntType(8 * values.itemsize), values.size)
        place = ir.GlobalVariable(module, kind, module.get_unique_name("values"))
        place.initializer = ir.Constant(kind, values.ravel().tolist())
        return place

    for case in cases:
        result = operation(builder, *map(variable, case))
        place = builder.alloca(result.type)
        builder.store(result, place)
        text = builder.ptrtoint(place, I64), I64(result.type.count * result.type.element.width // 8)
        builder.call(system, [I64(1), *text, I64(WRITE)])
    builder.call(system, [I64(0), I64(0), I64(0), I64(EXIT)])
    builder.unreachable()
    return str(module)


def emulate(cpu, program, folder):
    assembler, linker = (needs.program(f"{TRIPLE}-{tool}") for tool in ("as", "ld"))
    emulator = needs.program("qemu-aarch64-static")
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    machine = binding.Target.from_triple(TRIPLE).create_target_machine(cpu, codemodel="small")
    code = machine.emit_assembly(binding.parse_assembly(program))
    (folder / "program.s").write_text(code + CALL_SYSTEM)
    subprocess.run([assembler, f"-mcpu={cpu}", "program.s", "-o", "a.o"], cwd=folder, check=True)
    subprocess.run([linker, "a.o", "-o", "program"], cwd=folder, check=True)
    return subprocess.check_output([emulator, "-cpu", cpu, folder / "program"])


@pytest.mark.parametrize(
    ("cpu", "add", "units"), [("cortex-a53", products._neon, 8), ("cortex-a76", products._dot, 4)]
)
def test_products_equal_plain_sums(cpu, add, units, tmp_path):
    random = np.random.default_rng(0)
    sums = random.integers(-(2**20), 2**20, (40, units), np.int32)
    weights = random.integers(-128, 128, (40, units, 4), np.int8)
    inputs = random.integers(0, 128, (40, 1, 4), np.int8).repeat(units, axis=1)
    weights[0], weights[1], inputs[:2] = -128, 127, 127
    program = write_program(
        lambda builder, *places: add(builder, *map(builder.load, places)),
        zip(sums, weights, inputs, strict=True),
    )

    printed = emulate(cpu, program, tmp_path)

    expected = sums + (weights.astype(np.int32) * inputs).sum(axis=2)
    assert np.frombuffer(printed, np.int32).tolist() == expected.ravel().tolist()


def test_every_code_gets_its_own_vote(tmp_path):
    random = np.random.default_rng(0)
    table = random.permutation(256).astype(np.int8)
    runs = random.integers(0, 256, (256 // LANES, LANES * STRIDE), np.uint8)
    runs[:, ::STRIDE] = random.permutation(256).reshape(-1, LANES)
    program = write_program(
        lambda builder, table, run: votes._neon(builder, table, builder.load(run)),
        [(table, run) for run in runs],
    )

    printed = emulate("cortex-a53", program, tmp_path)

    assert np.frombuffer(printed, np.int8).tolist() == table[runs[:, ::STRIDE]].ravel().tolist()
