"""Vectors of numbers, mostly 32, that stay in registers, for use inside kernels.

numba keeps a plain loop's sums in memory, which is several times slower. These are
LLVM's portable vector operations, which become AVX2 on x86-64 and NEON on aarch64.
"""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

from .constants import LANES
from .processor import IS_ARM

_I32 = ir.IntType(32)

intrinsic: Any = extending.intrinsic  # its own annotations count the typing context as an argument


class Lanes(types.Type):
    def __init__(self, dtype: types.Type, count: int = LANES) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def address(context: Any, builder: Any, kind: Any, place: Any, count: int) -> Any:
    """A vector pointer to `count` items of a C-ordered array. `place` is it and a flat index."""
    array, start = place
    view = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for index in (start, builder.add(start, start.type(count - 1))):
            cgutils.do_boundscheck(context, builder, index, view.nitems)
    vector = ir.VectorType(context.get_data_type(kind.dtype), count)
    return builder.bitcast(builder.gep(view.data, [start]), vector.as_pointer())


def pick(builder: Any, vector: Any, indices: Sequence[int], then: Any = None) -> Any:
    """These items of `vector`, which `then` continues."""
    mask = ir.Constant(ir.VectorType(_I32, len(indices)), list(indices))
    return builder.shuffle_vector(vector, then or ir.Constant(vector.type, ir.Undefined), mask)


def join(builder: Any, parts: Sequence[Any]) -> Any:
    """One, two, four ... vectors of one length, end to end."""
    if len(parts) == 1:
        return parts[0]
    low, high = join(builder, parts[: len(parts) // 2]), join(builder, parts[len(parts) // 2 :])
    return pick(builder, low, range(2 * low.type.count), high)


def _repeat(builder: Any, number: Any) -> Any:
    nothing = ir.Constant(ir.VectorType(number.type, LANES), ir.Undefined)
    return pick(builder, builder.insert_element(nothing, number, _I32(0)), [0] * LANES)


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """array.flat[start : start + 32]"""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(address(context, builder, array, values, LANES), align=1)

    return Lanes(array.dtype)(array, types.int64), build


@intrinsic
def load_two(typing: Any, array: Any, start: Any) -> Any:
    """array[start] and array[start + 1] in one load, as the low and high half of one number."""
    both = types.Integer.from_bitwidth(2 * array.dtype.bitwidth, signed=False)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = address(context, builder, array, values, 2)
        number = context.get_value_type(both)
        return builder.load(builder.bitcast(place, number.as_pointer()), align=1)

    return both(array, types.int64), build


@intrinsic
def store(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    """array.flat[start : start + len(lanes)] = lanes"""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], address(context, builder, array, values[:2], lanes.count), align=1)

    return types.void(array, types.int64, Lanes(array.dtype, lanes.count)), build


@intrinsic
def add_scaled(typing: Any, total: Any, lanes: Any, factor: Any) -> Any:
    """total + lanes × factor, in the type of `total`. The factor has the type of `lanes`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        so_far, vector, number = values
        if isinstance(total.dtype, types.Float):
            return builder.fadd(so_far, builder.fmul(vector, _repeat(builder, number)))
        # NEON widens as it multiplies. Elsewhere it is cheaper to widen one number than many.
        factors = (
            builder.sext(_repeat(builder, number), so_far.type)
            if IS_ARM
            else _repeat(builder, builder.sext(number, so_far.type.element))
        )
        return builder.add(so_far, builder.mul(builder.sext(vector, so_far.type), factors))

    return total(total, lanes, lanes.dtype), build


@intrinsic
def at_least(typing: Any, lanes: Any, floor: Any) -> Any:
    """A number whose bits, from the lowest up, say which lanes reach the floor."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        reached = builder.icmp_signed(">=", values[0], _repeat(builder, values[1]))
        return builder.zext(builder.bitcast(reached, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(lanes, lanes.dtype), build


@intrinsic
def first_lane(typing: Any, bits: Any) -> Any:
    """The lowest of the lanes that `at_least` gave."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.int64(types.int64), build


@intrinsic
def store_clamped(typing: Any, array: Any, start: Any, lanes: Any, gains: Any, shift: Any) -> Any:
    """Store lanes × gains >> shift, worked out in 32 bits, within 0 and the array type's most."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        place, wide = address(context, builder, array, values[:2], LANES), values[3].type
        scaled = builder.mul(builder.sext(values[2], wide), values[3])
        scaled = builder.ashr(scaled, _repeat(builder, values[4]))
        for beyond, limit in (("<", 0), (">", array.dtype.maxval)):
            limits = ir.Constant(wide, [limit] * LANES)
            scaled = builder.select(builder.icmp_signed(beyond, scaled, limits), limits, scaled)
        narrow = ir.VectorType(context.get_data_type(array.dtype), LANES)
        builder.store(builder.trunc(scaled, narrow), place, align=1)

    return types.void(array, types.int64, lanes, gains, types.int32), build
