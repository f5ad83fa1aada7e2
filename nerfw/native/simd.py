"""Vectors of 16 floats inside kernels, for loops too short for numba's own vectorising.

They support `+`, `-`, `*` and `/`, with each other and with a number on the right. Positions count
elements of a C-contiguous array of any shape, and are not checked.
"""

import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, overload, register_model

from nerfw.native.arrays import Floats
from nerfw.native.compiling import kernel

LANES = 16
_INDEX = ir.IntType(32)


def padded(count: int) -> int:
    """The next multiple of `LANES`."""
    return -(-count // LANES) * LANES


def padded_zeros(size: int) -> Floats:
    """(size + LANES,) float32 zeros: a whole vector can be read or written at any position."""
    return np.zeros(size + LANES, np.float32)


def padded_copy(values: Floats) -> Floats:
    """The values, flat, with such padding after them."""
    return np.append(values, padded_zeros(0))


class _Vector(types.Type):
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


def _constants(numbers: list[int]) -> Any:
    return ir.Constant(ir.VectorType(_INDEX, LANES), numbers)


def _broadcast(builder: Any, number: Any) -> Any:
    empty = ir.Constant(ir.VectorType(number.type, LANES), ir.Undefined)
    single = builder.insert_element(empty, number, _INDEX(0))
    return builder.shuffle_vector(single, empty, _constants([0] * LANES))


def _as_vector(context: Any, builder: Any, value: Any, given: Any, dtype: Any) -> Any:
    if not isinstance(given, _Vector):
        return _broadcast(builder, context.cast(builder, value, given, dtype))
    resize = builder.fpext if dtype.bitwidth > given.dtype.bitwidth else builder.fptrunc
    return resize(value, context.get_value_type(_Vector(dtype)))


def _address(context: Any, builder: Any, array: Any, value: Any, position: Any) -> Any:
    data = context.make_array(array)(context, builder, value).data
    pointer = context.get_value_type(_Vector(array.dtype)).as_pointer()
    return builder.bitcast(builder.gep(data, [position]), pointer)


@_instruction
def load(typing: Any, array: Any, position: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, array, *arguments[:2])
        return builder.load(address, align=1, typ=context.get_value_type(signature.return_type))

    return _Vector(array.dtype)(array, types.intp), build


@_instruction
def store(typing: Any, array: Any, position: Any, value: Any) -> Any:
    """Write a vector, or a number 16 times."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = _as_vector(context, builder, arguments[2], value, array.dtype)
        builder.store(vector, _address(context, builder, array, *arguments[:2]), align=1)

    return types.void(array, types.intp, value), build


def _first_lanes(builder: Any, count: Any) -> Any:
    return builder.icmp_signed("<", _constants(list(range(LANES))), _broadcast(builder, count))


@_instruction
def transpose(
    typing: Any, source: Any, start: Any, rows: Any, target: Any, at: Any, columns: Any, count: Any
) -> Any:
    """Load a vector at each `start + rows[n]`, and store their lane `n` at `at + columns[n]`.

    Only the first `count` lanes are stored, and no memory past them is touched.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def addresses(argument: int) -> Iterator[Any]:
            array, _, offsets = signature.args[argument : argument + 3]
            data = context.make_array(offsets)(context, builder, arguments[argument + 2]).data
            for lane in range(LANES):
                offset = builder.load(builder.gep(data, [_INDEX(lane)]))
                position = builder.add(arguments[argument + 1], offset)
                yield _address(context, builder, array, arguments[argument], position)

        given, half = _Vector(source.dtype), LANES // 2
        loaded = context.get_value_type(given)
        vectors = [builder.load(address, align=1, typ=loaded) for address in addresses(0)]
        zips = [[low + n // 2 + n % 2 * LANES for n in range(LANES)] for low in (0, half)]
        for _ in range(4):
            vectors = [
                builder.shuffle_vector(vectors[n], vectors[n + half], _constants(order))
                for n in range(half)
                for order in zips
            ]
        name = f"llvm.masked.store.v{LANES}f{target.dtype.bitwidth}.p0"
        mask = _first_lanes(builder, arguments[6])
        for vector, address in zip(vectors, addresses(3), strict=True):
            stored = _as_vector(context, builder, vector, given, target.dtype)
            _call(builder, name, ir.VoidType(), stored, address, _INDEX(1), mask)

    return types.void(source, types.intp, rows, target, types.intp, columns, types.int32), build


@_instruction
def if_greater(typing: Any, one: Any, other: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then if one > other else otherwise`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        chosen = _as_vector(context, builder, arguments[2], then, one.dtype)
        return builder.select(builder.fcmp_ordered(">", *arguments[:2]), chosen, arguments[3])

    return one(one, one, then, one), build


@_instruction
def filled(typing: Any, like: Any, number: Any) -> Any:
    """One number in every lane, with the precision of an array or a vector."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_vector(context, builder, arguments[1], number, like.dtype)

    return _Vector(like.dtype)(like, number), build


@_instruction
def masked(typing: Any, vector: Any, count: Any, rest: Any) -> Any:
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
        biased = builder.add(powers, _broadcast(builder, integer(bias)))
        bits = builder.shl(biased, _broadcast(builder, integer(shift)))
        return builder.bitcast(bits, arguments[0].type)

    return whole(whole), build


@kernel
def exp(vector: Any) -> Any:
    """To seven digits, for lanes whose result is a normal number."""
    whole = _rounded(vector * 1.4426950408889634)
    rest = vector - whole * 0.6931471805599453
    series = ((rest * (1 / 720) + 1 / 120) * rest + 1 / 24) * rest + 1 / 6
    return (((series * rest + 0.5) * rest + 1.0) * rest + 1.0) * _two_to_the(whole)
