"""Vectors of 16 floats inside kernels, for loops too short for numba's own vectorising.

They support `+`, `-`, `*` and `/`, with each other and with a number on the right. Positions count
elements of a C-contiguous array of any shape, and are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, overload, register_model

from nerfw.plugin.arrays import kernel

LANES = 16
_INDEX = ir.IntType(32)


def padded(count: int) -> int:
    """The next multiple of `LANES`."""
    return -(-count // LANES) * LANES


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"vector({dtype})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, LANES))


def _instruction(typed: Callable[..., Any]) -> Any:
    return intrinsic(typed)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, name)
    return builder.call(function, arguments)


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INDEX, LANES), order))


def _spread(builder: Any, number: Any) -> Any:
    empty = ir.Constant(ir.VectorType(number.type, LANES), ir.Undefined)
    return _shuffle(builder, builder.insert_element(empty, number, _INDEX(0)), [0] * LANES)


def _as_vector(context: Any, builder: Any, value: Any, given: Any, dtype: Any) -> Any:
    if not isinstance(given, _Vector):
        return _spread(builder, context.cast(builder, value, given, dtype))
    resize = builder.fpext if dtype.bitwidth > given.dtype.bitwidth else builder.fptrunc
    return resize(value, context.get_value_type(_Vector(dtype)))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = signature.args[0]
    data = context.make_array(array)(context, builder, arguments[0]).data
    pointer = context.get_value_type(_Vector(array.dtype)).as_pointer()
    return builder.bitcast(builder.gep(data, [arguments[1]]), pointer)


@_instruction
def load(typing: Any, array: Any, position: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.load(address, align=1, typ=context.get_value_type(signature.return_type))

    return _Vector(array.dtype)(array, types.intp), build


@_instruction
def store(typing: Any, array: Any, position: Any, value: Any) -> Any:
    """Write a vector, or a number 16 times."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = _as_vector(context, builder, arguments[2], value, array.dtype)
        builder.store(vector, _address(context, builder, signature, arguments), align=1)

    return types.void(array, types.intp, value), build


def _first_lanes(builder: Any, count: Any) -> Any:
    lanes = ir.Constant(ir.VectorType(_INDEX, LANES), list(range(LANES)))
    return builder.icmp_signed("<", lanes, _spread(builder, count))


@_instruction
def store_first(typing: Any, array: Any, position: Any, value: Any, count: Any) -> Any:
    """Write only the first `count` lanes, and touch no memory past them."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = _as_vector(context, builder, arguments[2], value, array.dtype)
        address = _address(context, builder, signature, arguments)
        name = f"llvm.masked.store.v{LANES}f{array.dtype.bitwidth}.p0"
        mask = _first_lanes(builder, arguments[3])
        _call(builder, name, ir.VoidType(), vector, address, _INDEX(1), mask)

    return types.void(array, types.intp, value, types.int32), build


@_instruction
def filled(typing: Any, like: Any, number: Any) -> Any:
    """One number in every lane, with the precision of an array or a vector."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_vector(context, builder, arguments[1], number, like.dtype)

    return _Vector(like.dtype)(like, number), build


@_instruction
def first(typing: Any, vector: Any, count: Any, rest: Any) -> Any:
    """The first `count` lanes, and the number `rest` in the others."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        others = _as_vector(context, builder, arguments[2], rest, vector.dtype)
        return builder.select(_first_lanes(builder, arguments[1]), arguments[0], others)

    return vector(vector, types.int32, rest), build


def _lane_by_lane(combine: Callable[..., Any]) -> Any:
    def typed(typing: Any, vector: Any, other: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            second = _as_vector(context, builder, arguments[1], other, vector.dtype)
            return combine(builder, arguments[0], second)

        return vector(vector, other), build

    return _instruction(typed)


def _across_lanes(combine: Callable[..., Any]) -> Any:
    def typed(typing: Any, vector: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            value = arguments[0]
            for distance in (8, 4, 2, 1):
                order = [lane ^ distance for lane in range(LANES)]
                value = combine(builder, value, _shuffle(builder, value, order))
            return builder.extract_element(value, _INDEX(0))

        return vector.dtype(vector), build

    return _instruction(typed)


def _larger(builder: Any, one: Any, other: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", one, other), one, other)


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, one, other: getattr(builder, name)(one, other, flags=["contract"])


def _define(symbol: Any, instruction: Any) -> None:
    def choose(one: Any, other: Any) -> Any:
        def apply(one: Any, other: Any) -> Any:
            return instruction(one, other)

        return apply if isinstance(one, _Vector) else None

    overload(symbol)(choose)


for _symbol, _name in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _symbol), _lane_by_lane(_arithmetic(_name)))

maximum = _lane_by_lane(_larger)
largest = _across_lanes(_larger)
total = _across_lanes(_arithmetic("fadd"))


@_instruction
def _rounded(typing: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        name = f"llvm.rint.v{LANES}f{vector.dtype.bitwidth}"
        return _call(builder, name, arguments[0].type, arguments[0])

    return vector(vector), build


@_instruction
def _two_to_the(typing: Any, whole: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        integer = ir.IntType(whole.dtype.bitwidth)
        bias, shift = (127, 23) if integer.width == 32 else (1023, 52)
        powers = builder.fptosi(arguments[0], ir.VectorType(integer, LANES))
        biased = builder.add(powers, _spread(builder, integer(bias)))
        bits = builder.shl(biased, _spread(builder, integer(shift)))
        return builder.bitcast(bits, arguments[0].type)

    return whole(whole), build


@kernel
def exp(vector: Any) -> Any:
    """To seven digits, for lanes whose result is a normal number."""
    whole = _rounded(vector * 1.4426950408889634)
    rest = vector - whole * 0.6931471805599453
    series = ((rest * (1 / 720) + 1 / 120) * rest + 1 / 24) * rest + 1 / 6
    return (((series * rest + 0.5) * rest + 1.0) * rest + 1.0) * _two_to_the(whole)
