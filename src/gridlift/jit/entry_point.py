"""Generates the C function by which CPython calls a kernel. Unlike numba's own, it needs no numba module to run.

Its `self` is a tuple of constants: `numpy.ndarray`, the capsule of NumPy's C API, the function that raises a kernel's
error, and the dtype of each array among the parameters and then the results.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.np.arrayobj import populate_array
from numba.np.numpy_support import as_dtype

_POINTER, _INT, _WORD = ir.IntType(8).as_pointer(), ir.IntType(32), ir.IntType(64)
_NULL = _POINTER(None)
_MEMINFO = ir.LiteralStructType([_WORD, _POINTER, _POINTER, _POINTER, _WORD])
"""As in `runtime.ll`."""
_NDARRAY = ir.LiteralStructType([_POINTER, _INT, _WORD.as_pointer(), _WORD.as_pointer(), _POINTER, _POINTER, _INT])
"""NumPy's `PyArrayObject_fields` after the object header: data, nd, dimensions, strides, base, descr, flags."""
_NPY_ARRAY_CARRAY = 0x501
"""C-contiguous, aligned and writable."""
_NPY_ARRAY_WRITEABLE = 0x400
_NEW_FROM_DESCR, _SET_BASE_OBJECT = 94, 282
"""The indices of `PyArray_NewFromDescr` and `PyArray_SetBaseObject` in the table of NumPy's C API."""
_PY_EQ = 2
_TUPLE_TYPES = types.Tuple, types.UniTuple
_NDARRAY_INDEX, _NUMPY_API_INDEX, _RAISE_ERROR_INDEX, _FIRST_DTYPE_INDEX = range(4)
_SCALAR_FORMATS = {types.int64: ("L", _WORD), types.float64: ("d", ir.DoubleType()), types.boolean: ("p", _INT)}
"""The format unit of `PyArg_ParseTuple` and the C type that it stores."""


class EntryPointBuilder:
    def __init__(self, compile_result: Any, symbol: str) -> None:
        self.result_dtypes: list[Any] = []
        self._context, self._descriptor = compile_result.target_context, compile_result.fndesc
        self._module = self._context.create_module("entry_point")
        function = ir.Function(self._module, ir.FunctionType(_POINTER, [_POINTER, _POINTER]), symbol)
        self._builder = ir.IRBuilder(function.append_basic_block())
        self._constants, self._arguments = function.args
        self._next_dtype_index = _FIRST_DTYPE_INDEX

    def build_module(self) -> ir.Module:
        builder, descriptor = self._builder, self._descriptor
        arguments = self._parse_arguments()
        kernel = ir.Function(
            self._module,
            self._context.call_conv.get_function_type(descriptor.restype, descriptor.argtypes),
            descriptor.mangled_name,
        )
        status, result = self._context.call_conv.call_function(
            builder, kernel, descriptor.restype, descriptor.argtypes, arguments
        )
        with builder.if_then(status.is_error, likely=False):
            self._raise_error(status)
        builder.ret(self._box_value(descriptor.restype, result))
        return self._module

    def _parse_arguments(self) -> list[Any]:
        descriptor = self._descriptor
        outputs: list[Any] = []
        parameters = [
            self._declare_parameter(name, value_type, outputs)
            for name, value_type in zip(descriptor.args, descriptor.argtypes, strict=True)
        ]
        format_string = self._add_string(f"{''.join(unit for unit, _ in parameters)}:{descriptor.qualname}")
        is_parsed = self._call_variadic("PyArg_ParseTuple", _INT, [self._arguments, format_string], outputs)
        with self._builder.if_then(cgutils.is_scalar_zero(self._builder, is_parsed), likely=False):
            self._builder.ret(_NULL)
        return [read_value() for _, read_value in parameters]

    def _declare_parameter(self, name: str, value_type: Any, outputs: list[Any]) -> tuple[str, Callable[[], Any]]:
        """Append the arguments for `PyArg_ParseTuple` to `outputs`. Return its format, and a reader of the value."""
        builder = self._builder
        if isinstance(value_type, _TUPLE_TYPES):
            elements = [self._declare_parameter(name, element_type, outputs) for element_type in value_type.types]
            return (
                f"({''.join(unit for unit, _ in elements)})",
                lambda: self._context.make_tuple(builder, value_type, [read_value() for _, read_value in elements]),
            )
        if isinstance(value_type, types.Array):
            outputs += self._get_constant(_NDARRAY_INDEX), (slot := cgutils.alloca_once(builder, _POINTER))
            return "O!", lambda: self._unbox_array(name, value_type, builder.load(slot))
        unit, c_type = _SCALAR_FORMATS[value_type]
        outputs.append(slot := cgutils.alloca_once(builder, c_type))
        if value_type == types.boolean:
            return unit, lambda: cgutils.as_bool_bit(builder, builder.load(slot))
        return unit, lambda: builder.load(slot)

    def _unbox_array(self, name: str, array_type: Any, array_object: Any) -> Any:
        builder = self._builder
        fields = builder.bitcast(builder.gep(array_object, [_WORD(object.__basicsize__)]), _NDARRAY.as_pointer())
        data, ndim, shape, strides, _, dtype, flags = cgutils.unpack_tuple(builder, builder.load(fields), 7)
        checks = (
            (self._call("PyObject_RichCompareBool", _INT, dtype, self._take_dtype(), _INT(_PY_EQ)), 1),
            (ndim, array_type.ndim),
            (builder.and_(flags, _INT(_NPY_ARRAY_CARRAY)), _NPY_ARRAY_CARRAY),
        )
        is_invalid = cgutils.false_bit
        for actual, expected in checks:
            is_invalid = builder.or_(is_invalid, builder.icmp_signed("!=", actual, _INT(expected)))
        with builder.if_then(is_invalid, likely=False):
            element = "records" if isinstance(array_type.dtype, types.Record) else array_type.dtype
            expectation = f"a writable, C-contiguous {array_type.ndim}-d array of {element}"
            self._return_error("PyExc_TypeError", f"{self._descriptor.qualname}: {name} must be {expectation}")
        # The caller's reference outlives the call, so this count never reaches zero.
        meminfo = cgutils.make_anonymous_struct(builder, [_WORD(1), data, array_object, data, _WORD(0)])
        array = self._context.make_array(array_type)(self._context, builder)
        shape, strides = (
            [builder.load(builder.gep(pointer, [_WORD(axis)])) for axis in range(array_type.ndim)]
            for pointer in (shape, strides)
        )
        populate_array(
            array,
            data=builder.bitcast(data, array.data.type),
            shape=shape,
            strides=strides,
            itemsize=as_dtype(array_type.dtype).itemsize,
            meminfo=builder.bitcast(cgutils.alloca_once_value(builder, meminfo), _POINTER),
        )
        return array._getvalue()

    def _box_value(self, value_type: Any, value: Any) -> Any:
        """Return a new reference, or null with an exception set."""
        builder = self._builder
        if isinstance(value_type, _TUPLE_TYPES):
            values = cgutils.unpack_tuple(builder, value, len(value_type))
            elements = list(map(self._box_value, value_type.types, values))
            format_string = self._add_string(f"({'N' * len(elements)})")
            return self._call_variadic("Py_BuildValue", _POINTER, [format_string], elements)
        if isinstance(value_type, types.Array) and value_type.mutable:
            return self._box_array(value_type, value)
        if isinstance(types.unliteral(value_type), types.Integer | types.Float | types.Boolean | types.NoneType):
            api = self._context.get_python_api(builder)
            return builder.bitcast(api.from_native_value(value_type, value), _POINTER)
        raise TypeError(f"the kernel {self._descriptor.qualname} cannot return {value_type}")

    def _box_array(self, array_type: Any, value: Any) -> Any:
        """Return a NumPy array of the same memory, whose base is the owner of that memory."""
        builder = self._builder
        self.result_dtypes.append(as_dtype(array_type.dtype))
        array = self._context.make_array(array_type)(self._context, builder, value)
        owner = builder.extract_value(builder.load(builder.bitcast(array.meminfo, _MEMINFO.as_pointer())), 2)
        shape, strides = (cgutils.alloca_once_value(builder, values) for values in (array.shape, array.strides))
        # NumPy steals the references to the dtype and to the base.
        self._call("Py_IncRef", ir.VoidType(), dtype := self._take_dtype())
        type_arguments = self._get_constant(_NDARRAY_INDEX), dtype, _INT(array_type.ndim)
        array_object = self._call_numpy(
            _NEW_FROM_DESCR, _POINTER, *type_arguments, shape, strides, array.data, _INT(_NPY_ARRAY_WRITEABLE), _NULL
        )
        with builder.if_then(cgutils.is_not_null(builder, array_object), likely=True):
            self._call("Py_IncRef", ir.VoidType(), owner)
            self._call_numpy(_SET_BASE_OBJECT, _INT, array_object, owner)
        self._call("release_meminfo", ir.VoidType(), builder.bitcast(array.meminfo, _POINTER))
        return array_object

    def _raise_error(self, status: Any) -> None:
        builder = self._builder
        with builder.if_then(builder.not_(status.is_user_exc)):
            self._return_error("PyExc_SystemError", f"the kernel {self._descriptor.qualname} failed")
        self._call("PyErr_Clear", ir.VoidType())  # A failed allocation has set an error of its own.
        data, size = cgutils.unpack_tuple(builder, builder.load(status.excinfoptr), 2)
        pickled_error = self._call("PyBytes_FromStringAndSize", _POINTER, data, builder.sext(size, _WORD))
        function = [self._get_constant(_RAISE_ERROR_INDEX), self._add_string("N")]
        builder.ret(self._call_variadic("PyObject_CallFunction", _POINTER, function, [pickled_error]))

    def _return_error(self, class_name: str, message: str) -> None:
        self._context.get_python_api(self._builder).err_set_string(class_name, message)
        self._builder.ret(_NULL)

    def _take_dtype(self) -> Any:
        self._next_dtype_index += 1
        return self._get_constant(self._next_dtype_index - 1)

    def _get_constant(self, index: int) -> Any:
        return self._call("PyTuple_GetItem", _POINTER, self._constants, _WORD(index))

    def _add_string(self, text: str) -> Any:
        return self._context.insert_const_string(self._module, text)

    def _call(self, name: str, return_type: Any, *arguments: Any) -> Any:
        prototype = ir.FunctionType(return_type, [argument.type for argument in arguments])
        return self._builder.call(cgutils.get_or_insert_function(self._module, prototype, name), arguments)

    def _call_numpy(self, api_index: int, return_type: Any, *arguments: Any) -> Any:
        builder = self._builder
        prototype = ir.FunctionType(return_type, [argument.type for argument in arguments])
        api = self._call("PyCapsule_GetPointer", _POINTER, self._get_constant(_NUMPY_API_INDEX), _NULL)
        functions = builder.bitcast(api, prototype.as_pointer().as_pointer())
        return builder.call(builder.load(builder.gep(functions, [_WORD(api_index)])), arguments)

    def _call_variadic(self, name: str, return_type: Any, fixed_arguments: list[Any], arguments: list[Any]) -> Any:
        prototype = ir.FunctionType(return_type, [argument.type for argument in fixed_arguments], var_arg=True)
        function = cgutils.get_or_insert_function(self._module, prototype, name)
        return self._builder.call(function, fixed_arguments + arguments)
