"""Vectors of 32 numbers that stay in registers, for use inside kernels.

numba keeps a plain loop's sums in memory, which is several times slower. These are
LLVM's portable vector operations, which become AVX2 on x86-64 and NEON on aarch64.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

from .constants import LANES, ROW_ORDER

_I32 = ir.IntType(32)

intrinsic: Any = extending.intrinsic  # its own annotations count the typing context as an argument


class Lanes(types.Type):
    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


def _address(context: Any, builder: Any, kind: Any, place: Any, count: int) -> Any:
    """A vector pointer to `count` items of a C-ordered array. `place` is it and a flat index."""
    array, start = place
    view = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for index in (start, builder.add(start, start.type(count - 1))):
            cgutils.do_boundscheck(context, builder, index, view.nitems)
    vector = ir.VectorType(context.get_data_type(kind.dtype), count)
    return builder.bitcast(builder.gep(view.data, [start]), vector.as_pointer())


def _pick(builder: Any, vector: Any, indices: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(_I32, len(indices)), indices)
    return builder.shuffle_vector(vector, ir.Constant(vector.type, ir.Undefined), mask)


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """array.flat[start : start + 32]"""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values, LANES), align=1)

    return Lanes(array.dtype)(array, types.int64), build


@intrinsic
def load_two(typing: Any, array: Any, start: Any) -> Any:
    """array[start] and array[start + 1] in one load, as the low and high half of one number."""
    both = types.Integer.from_bitwidth(2 * array.dtype.bitwidth, signed=False)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, array, values, 2)
        number = context.get_value_type(both)
        return builder.load(builder.bitcast(address, number.as_pointer()), align=1)

    return both(array, types.int64), build


@intrinsic
def store(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    """array.flat[start : start + 32] = lanes"""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, values[:2], LANES), align=1)

    return types.void(array, types.int64, Lanes(array.dtype)), build


@intrinsic
def add_scaled(typing: Any, total: Any, lanes: Any, factor: Any) -> Any:
    """total + lanes × factor, in the type of `total`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        so_far, vector, number = values
        first = builder.insert_element(ir.Constant(so_far.type, ir.Undefined), number, _I32(0))
        factors = _pick(builder, first, [0] * LANES)
        if isinstance(total.dtype, types.Float):
            return builder.fadd(so_far, builder.fmul(vector, factors))
        return builder.add(so_far, builder.mul(builder.sext(vector, so_far.type), factors))

    return total(total, lanes, total.dtype), build


@intrinsic
def add_rows(typing: Any, total: Any, one: Any, other: Any, factors: Any, at: Any) -> Any:
    """total + one × factors[at] + other × factors[at + 1], from 16 bits into 32.

    The two rows must be in `ROW_ORDER`, which is how both processors' instructions read them.
    """

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result, *rows = values[:3]
        pair = builder.load(_address(context, builder, factors, values[3:], 2), align=1)
        order = [ROW_ORDER.index(lane) for lane in range(LANES)]

        def multiply(weights: Any, which: list[int]) -> Any:
            wide = ir.VectorType(_I32, len(which))
            inputs = _pick(builder, pair, which)
            return builder.mul(builder.sext(weights, wide), builder.sext(inputs, wide))

        if not builder.module.triple.startswith("x86"):  # NEON multiplies a row by one number
            for which, row in enumerate(rows):
                result = builder.add(result, multiply(_pick(builder, row, order), [which] * LANES))
            return result
        # x86-64 multiplies neighbours and adds them in one instruction, so interleave the rows.
        mask = [index for lane in order for index in (lane, LANES + lane)]
        mixed = builder.shuffle_vector(*rows, ir.Constant(ir.VectorType(_I32, len(mask)), mask))
        products = multiply(mixed, [0, 1] * LANES)
        even, odd = (_pick(builder, products, list(range(i, 2 * LANES, 2))) for i in (0, 1))
        return builder.add(result, builder.add(even, odd))

    return total(total, one, other, factors, types.int64), build
