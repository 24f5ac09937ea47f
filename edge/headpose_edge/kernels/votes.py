"""A tree's votes for a run of windows at once, in the best instructions that the processor has."""

from typing import Any

from llvmlite import ir
from numba import types

from .constants import LANES, STRIDE
from .lanes import address, intrinsic, join, pick
from .processor import IS_ARM, call, has

_I8, _I32 = ir.IntType(8), ir.IntType(32)
_WINDOWS = range(0, LANES * STRIDE, STRIDE)  # in a run's codes


def _load_table(builder: Any, table: Any, count: int) -> list[Any]:
    """Its 256 votes, `count` to a register."""
    first = builder.bitcast(table, ir.VectorType(_I8, count).as_pointer())
    parts = [builder.load(builder.gep(first, [_I32(i)]), align=1) for i in range(256 // count)]
    for part in parts:  # so that it is loaded once for a loop, where the registers can hold it
        part.set_metadata("invariant.load", builder.module.add_metadata([]))
    return parts


def _plain(builder: Any, table: Any, codes: Any) -> Any:
    votes = ir.Constant(ir.VectorType(_I8, LANES), ir.Undefined)
    first = builder.bitcast(table, _I8.as_pointer())
    for lane, window in enumerate(_WINDOWS):
        code = builder.zext(builder.extract_element(codes, _I32(window)), _I32)
        vote = builder.load(builder.gep(first, [code]))
        votes = builder.insert_element(votes, vote, _I32(lane))
    return votes


def _vbmi(builder: Any, table: Any, codes: Any) -> Any:
    parts = _load_table(builder, table, 64)
    low, high = (
        call(builder, "x86.avx512.vpermi2var.qi.512", _I8, 64, parts[i], codes, parts[i + 1])
        for i in (0, 2)
    )
    votes = builder.select(builder.icmp_signed("<", codes, codes.type(None)), high, low)
    # As the low bytes of words, which saves moving them together and apart again.
    words = builder.bitcast(votes, ir.VectorType(ir.IntType(16), LANES))
    return builder.trunc(words, ir.VectorType(_I8, LANES))


def _avx2(builder: Any, table: Any, codes: Any) -> Any:
    """A look-up reads a sixteenth of the table, or gives 0 for a code whose top bit is set."""
    indices = pick(builder, codes, _WINDOWS)
    parts = [join(builder, [part, part]) for part in _load_table(builder, table, 16)]
    flipped = builder.xor(indices, indices.type([-128] * LANES))
    votes = [
        builder.or_(
            call(builder, "x86.avx2.pshuf.b", _I8, LANES, low, indices),
            call(builder, "x86.avx2.pshuf.b", _I8, LANES, high, flipped),
        )
        for low, high in zip(parts[:8], parts[8:], strict=True)
    ]
    for bit in (4, 5, 6):
        on_top = builder.shl(indices, indices.type([7 - bit] * LANES))
        is_set = builder.icmp_signed("<", on_top, indices.type(None))
        pairs = zip(votes[::2], votes[1::2], strict=True)
        votes = [builder.select(is_set, odd, even) for even, odd in pairs]
    return votes[0]


def _neon(builder: Any, table: Any, codes: Any) -> Any:
    """A look-up reads a quarter of the table, and leaves the lanes whose code lies beyond it."""
    parts, halves = _load_table(builder, table, 16), []
    for windows in (_WINDOWS[:16], _WINDOWS[16:]):
        indices = pick(builder, codes, windows)
        votes = call(builder, "aarch64.neon.tbl4.v16i8", _I8, 16, *parts[:4], indices)
        for i in (4, 8, 12):
            indices = builder.sub(indices, indices.type([64] * 16))
            quarter = parts[i : i + 4]
            votes = call(builder, "aarch64.neon.tbx4.v16i8", _I8, 16, votes, *quarter, indices)
        halves.append(votes)
    return join(builder, halves)


def _choose() -> tuple[Any, int]:
    """How to look votes up, and for how many groups that beats meeting only the live windows."""
    if IS_ARM:
        return _neon, 3
    if has("avx512vbmi"):
        return _vbmi, 64  # more would overflow a score's 16 bits
    if has("avx2"):
        return _avx2, 3
    return _plain, 0


_look_up, GROUPS_IN_RUNS = _choose()


@intrinsic
def add_votes(typing: Any, scores: Any, votes: Any, row: Any, codes: Any, at: Any) -> Any:
    """For each window: its score, plus the vote from `row` on for its code from `at` on."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        table = address(context, builder, votes, values[1:3], 256)
        run = builder.load(address(context, builder, codes, values[3:], LANES * STRIDE), align=1)
        return builder.add(values[0], builder.sext(_look_up(builder, table, run), values[0].type))

    return scores(scores, votes, types.int64, codes, types.int64), build
