"""The head's products, in the best instructions that the processor has. All give the same sums.

A unit's weights come four bytes at a time: four of 8 bits, or two of 16. Inputs of 8 bits are at
most 127, so they read alike as signed and unsigned, and two products always fit in 16 bits.
"""

from typing import Any

from llvmlite import ir
from numba import types

from .constants import LANES
from .lanes import Lanes, address, intrinsic, join, pick
from .processor import IS_ARM, NAME, call, has

_I8, _I16, _I32 = ir.IntType(8), ir.IntType(16), ir.IntType(32)

# Units that are summed at once, for each of four cells. More would not stay in the registers.
UNITS = LANES if has("avx512vnni") else LANES // 2


def _widen(builder: Any, vector: Any) -> Any:
    wider = ir.IntType(2 * vector.type.element.width)
    return builder.sext(vector, ir.VectorType(wider, vector.type.count))


def _multiply(builder: Any, weights: Any, inputs: Any) -> Any:
    return builder.mul(_widen(builder, weights), _widen(builder, inputs))


def _add_neighbours(builder: Any, vector: Any) -> Any:
    even, odd = (pick(builder, vector, range(i, vector.type.count, 2)) for i in (0, 1))
    return builder.add(even, odd)


def _plain(builder: Any, sums: Any, weights: Any, inputs: Any) -> Any:
    products = _add_neighbours(builder, _multiply(builder, weights, inputs))
    if products.type != sums.type:
        products = _add_neighbours(builder, _widen(builder, products))
    return builder.add(sums, products)


def _vnni(builder: Any, sums: Any, weights: Any, inputs: Any) -> Any:
    words = (builder.bitcast(each, sums.type) for each in (inputs, weights))
    return call(builder, "x86.avx512.vpdpbusd.512", _I32, 16, sums, *words)


def _avx2(builder: Any, sums: Any, weights: Any, inputs: Any) -> Any:
    pairs = call(builder, "x86.avx2.pmadd.ub.sw", _I16, 16, inputs, weights)
    ones = ir.Constant(pairs.type, [1] * 16)
    return builder.add(sums, call(builder, "x86.avx2.pmadd.wd", _I32, 8, pairs, ones))


def _dot(builder: Any, sums: Any, weights: Any, inputs: Any) -> Any:
    return call(builder, "aarch64.neon.sdot.v4i32.v16i8", _I32, 4, sums, weights, inputs)


def _neon(builder: Any, sums: Any, weights: Any, inputs: Any) -> Any:
    """Eight units at a time, whose first and second pairs of weights then fill a register each."""
    weights, inputs = (builder.bitcast(each, ir.VectorType(_I16, 16)) for each in (weights, inputs))

    def multiply(first: int) -> Any:
        pairs = pick(builder, weights, range(first, 16, 2)), pick(builder, inputs, [first] * 8)
        singles = (builder.bitcast(each, ir.VectorType(_I8, 16)) for each in pairs)
        return _multiply(builder, *singles)

    products = builder.add(multiply(0), multiply(1))
    halves = [
        call(builder, "aarch64.neon.saddlp.v4i32.v8i16", _I32, 4, pick(builder, products, half))
        for half in (range(8), range(8, 16))
    ]
    return builder.add(sums, join(builder, halves))


def _choose(bits: int) -> tuple[Any, int]:
    """How to add products, and for how many units at a time."""
    if bits == 8 and IS_ARM:
        # LLVM does not list this feature for the Pi 5's processor, though it knows of it.
        return (_dot, 4) if has("dotprod") or NAME == "cortex-a76" else (_neon, 8)
    if bits == 8 and has("avx512vnni"):
        return _vnni, 16
    if bits == 8 and has("avx2"):
        return _avx2, 8
    return _plain, UNITS


@intrinsic
def add_products(typing: Any, sums: Any, weights: Any, row: Any, inputs: Any, at: Any) -> Any:
    """For each unit: its sum, plus its weights from `row` on times the inputs from `at` on."""
    add, units = _choose(weights.dtype.bitwidth)
    group = 32 // weights.dtype.bitwidth

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def load_weights(unit: int) -> Any:
            place = values[1], builder.add(values[2], values[2].type(unit * group))
            return builder.load(address(context, builder, weights, place, units * group), align=1)

        factors = builder.load(address(context, builder, inputs, values[3:], group), align=1)
        word = builder.bitcast(factors, ir.VectorType(_I32, 1))
        repeated = pick(builder, word, [0] * units)
        factors = builder.bitcast(repeated, ir.VectorType(factors.type.element, units * group))
        parts = [
            add(
                builder,
                pick(builder, values[0], range(first, first + units)),
                load_weights(first),
                factors,
            )
            for first in range(0, UNITS, units)
        ]
        return join(builder, parts)

    return sums(sums, weights, types.int64, inputs, types.int64), build


@intrinsic
def load_sums(typing: Any, biases: Any, start: Any) -> Any:
    """biases[start : start + UNITS]"""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(address(context, builder, biases, values, UNITS), align=1)

    return Lanes(types.int32, UNITS)(biases, types.int64), build
