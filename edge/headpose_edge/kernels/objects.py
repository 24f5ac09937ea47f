"""Compiling the kernels to object code that needs only Python and the C library.

Each kernel gets an entry that Python can call: it checks the arguments, releases the GIL, runs the
code that numba made, and copies the result into a numpy array.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from .builds import ENTRY_PREFIX
from .jit import Kernel, list_exports

_BYTE, _INT, _WORD = ir.IntType(8), ir.IntType(32), ir.IntType(64)
_POINTER = _BYTE.as_pointer()

# Offsets in numpy's PyArrayObject and PyArray_Descr, which are the same in numpy 1 and 2.
_HEAD = object.__basicsize__
_DATA, _DIMENSIONS, _SHAPE, _DTYPE, _FLAGS = (_HEAD + offset for offset in (0, 8, 16, 40, 48))
_TYPE, _BYTE_ORDER, _TYPE_NUMBER = _HEAD - 8, _HEAD + 10, _HEAD + 12
_CONTIGUOUS, _ALIGNED, _WRITEABLE = 0x1, 0x100, 0x400


def compile_objects() -> list[bytes]:
    objects = []
    for name, (function, arguments) in list_exports():
        module, machine = compile_kernel(name, function, arguments)
        objects.append(machine.emit_object(module))
    return [*objects, machine.emit_object(binding.parse_assembly(str(_define_allocator())))]


def compile_kernel(name: str, function: Kernel, arguments: tuple[Any, ...]) -> tuple[Any, Any]:
    """The LLVM module of a kernel and its entry, and the target machine that it was tuned for."""
    options: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    dispatcher = numba.njit([arguments], error_model="numpy", **options)(function)
    compiled: Any = dispatcher.overloads[arguments]
    context = compiled.target_context
    module = binding.parse_assembly(dispatcher.inspect_llvm(arguments))
    entry = _Entry(context, name, compiled.fndesc)
    module.link_in(binding.parse_assembly(str(entry.module)))
    triple, processor, features = context.codegen().magic_tuple()
    machine = binding.Target.from_triple(triple).create_target_machine(
        processor, features, opt=3, reloc="pic", codemodel="small"
    )
    return module, machine


class _Entry:
    """A METH_FASTCALL function whose `self` is the type numpy.ndarray."""

    def __init__(self, context: Any, name: str, kernel: Any) -> None:
        self.module = context.create_module(name)
        signature = ir.FunctionType(_POINTER, [_POINTER, _POINTER.as_pointer(), _WORD])
        function = ir.Function(self.module, signature, ENTRY_PREFIX + name)
        self._ndarray, given, count = function.args
        self._context, self._name = context, name
        self._builder = builder = ir.IRBuilder(function.append_basic_block())
        self._python = python = context.get_python_api(builder)

        kinds = kernel.argtypes
        self._require(self._equal(count, len(kinds)), f"takes {len(kinds)} arguments")
        values = [
            self._unbox(builder.load(builder.gep(given, [_WORD(index)])), kind, kernel.args[index])
            for index, kind in enumerate(kinds)
        ]
        callee = context.declare_function(self.module, kernel)
        thread = python.save_thread()
        status, result = context.call_conv.call_function(
            builder, callee, kernel.restype, kinds, values
        )
        python.restore_thread(thread)
        self._require(status.is_ok, "cannot allocate its arrays", "MemoryError")
        builder.ret(self._box(result, kernel.restype))

    def _unbox(self, given: Any, kind: Any, name: str) -> Any:
        if isinstance(kind, types.Array):
            return self._unbox_array(given, kind, name)
        python = self._python
        convert = {types.int64: python.long_as_longlong, types.float64: python.float_as_double}
        number = convert[kind](given)
        valid = cgutils.is_null(self._builder, python.err_occurred())
        self._require(valid, f"needs {kind} as {name}")
        return number

    def _unbox_array(self, given: Any, kind: Any, name: str) -> Any:
        builder, dtype = self._builder, np.dtype(kind.dtype.name)
        problem = f"needs a C-ordered {kind.ndim}-dimensional array of {dtype} as {name}"
        is_subtype = _declare(self.module, "PyType_IsSubtype", _INT, _POINTER, _POINTER)
        is_array = builder.call(is_subtype, [self._field(given, _TYPE, _POINTER), self._ndarray])
        self._require(cgutils.is_true(builder, is_array), problem)
        descriptor = self._field(given, _DTYPE, _POINTER)
        flags = _CONTIGUOUS | _ALIGNED | _WRITEABLE * kind.mutable
        for condition in (
            self._equal(self._field(given, _DIMENSIONS, _INT), kind.ndim),
            self._equal(builder.and_(self._field(given, _FLAGS, _INT), _INT(flags)), flags),
            self._equal(self._field(descriptor, _TYPE_NUMBER, _INT), dtype.num),
            builder.not_(self._equal(self._field(descriptor, _BYTE_ORDER, _BYTE), ord(">"))),
        ):
            self._require(condition, problem)
        lengths = self._field(given, _SHAPE, _POINTER)
        shape = [self._field(lengths, 8 * axis, _WORD) for axis in range(kind.ndim)]
        strides = [_WORD(dtype.itemsize)]
        for length in reversed(shape[1:]):
            strides.insert(0, builder.mul(strides[0], length))
        array = self._context.make_array(kind)(self._context, builder)
        data = self._field(given, _DATA, array.data.type)
        self._context.populate_array(
            array, data=data, shape=shape, strides=strides, itemsize=dtype.itemsize, meminfo=None
        )
        return array._getvalue()

    def _box(self, result: Any, kind: Any) -> Any:
        assert kind.layout == "C", f"{self._name} must return a C-ordered array"
        builder, context = self._builder, self._context
        array = context.make_array(kind)(context, builder, result)
        call = _declare(self.module, "PyObject_CallFunction", _POINTER, _POINTER, _POINTER, ...)
        pattern, dtype = (
            context.insert_const_string(self.module, text)
            for text in (f"({'n' * kind.ndim})s", np.dtype(kind.dtype.name).char)
        )
        shape = cgutils.unpack_tuple(builder, array.shape)
        boxed = builder.call(call, [self._ndarray, pattern, *shape, dtype])
        with builder.if_then(cgutils.is_not_null(builder, boxed)):
            data = self._field(boxed, _DATA, _POINTER)
            cgutils.raw_memcpy(builder, data, array.data, array.nitems, array.itemsize)
        context.nrt.decref(builder, kind, result)
        return boxed

    def _require(self, condition: Any, problem: str, error: str = "TypeError") -> None:
        with self._builder.if_then(self._builder.not_(condition), likely=False):
            name = f"PyExc_{error}"
            kind = self.module.globals.get(name) or ir.GlobalVariable(self.module, _POINTER, name)
            message = f"the kernel {self._name} {problem}"
            self._python.err_set_string(self._builder.load(kind), message)
            self._builder.ret(_POINTER(None))

    def _equal(self, value: Any, number: int) -> Any:
        return self._builder.icmp_signed("==", value, value.type(number))

    def _field(self, struct: Any, offset: int, kind: Any) -> Any:
        address = self._builder.gep(struct, [_WORD(offset)])
        return self._builder.load(self._builder.bitcast(address, kind.as_pointer()))


def _define_allocator() -> Any:
    """The functions of numba's runtime that `np.empty` needs, on malloc and free.

    A block begins with numba's MemInfo: references, destructor, its argument, data and size.
    """
    module = ir.Module("allocator")
    module.triple = binding.get_process_triple()
    header = ir.LiteralStructType([_WORD] * 5)

    allocate = _declare(module, "NRT_MemInfo_alloc_aligned", _POINTER, _WORD, _INT)
    builder = ir.IRBuilder(allocate.append_basic_block())
    size, alignment = allocate.args[0], _WORD(64)  # a cache line; numba asks for 32
    room = builder.add(_WORD(8 * len(header)), alignment)
    block = builder.call(_declare(module, "malloc", _POINTER, _WORD), [builder.add(size, room)])
    with builder.if_then(cgutils.is_not_null(builder, block)):
        data = builder.and_(builder.add(builder.ptrtoint(block, _WORD), room), _WORD(-64))
        fields = cgutils.make_anonymous_struct(builder, [_WORD(1), _WORD(0), _WORD(0), data, size])
        builder.store(fields, builder.bitcast(block, header.as_pointer()))
    builder.ret(block)

    release = _declare(module, "NRT_MemInfo_call_dtor", ir.VoidType(), _POINTER)
    builder = ir.IRBuilder(release.append_basic_block())
    builder.call(_declare(module, "free", ir.VoidType(), _POINTER), release.args)
    builder.ret_void()

    # These replace numba's own, which are atomic and so slower. No block leaves its thread.
    for name, change in (("NRT_incref", 1), ("NRT_decref", -1)):
        count = _declare(module, name, ir.VoidType(), _WORD.as_pointer())
        builder, (block,) = ir.IRBuilder(count.append_basic_block()), count.args
        with builder.if_then(cgutils.is_not_null(builder, block)):
            references = builder.add(builder.load(block), _WORD(change))
            builder.store(references, block)
            with builder.if_then(cgutils.is_null(builder, references)):
                builder.call(release, [builder.bitcast(block, _POINTER)])
        builder.ret_void()
    return module


def _declare(module: Any, name: str, result: Any, *arguments: Any) -> Any:
    fixed = [argument for argument in arguments if argument is not ...]
    signature = ir.FunctionType(result, fixed, var_arg=len(fixed) < len(arguments))
    return cgutils.get_or_insert_function(module, signature, name)
