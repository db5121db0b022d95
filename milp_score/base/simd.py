"""512-bit vectors as values inside kernels.

The loops of the search are a few vectors long, too short for the compiler's own vectoriser. These
operations emit LLVM's portable vector instructions, which it splits to fit narrower processors.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

FLOAT_LANES = 8
SHORT_LANES = 32

Emit = Callable[..., Any]
Typed = tuple[Any, Emit]
# Callers do not pass the typing context that a definition takes, which no annotation can express.
intrinsic: Any = extending.intrinsic


class Vector(types.Type):
    """The Numba type of `lanes` numbers of one scalar type."""

    def __init__(self, scalar: Any, lanes: int) -> None:
        self.scalar, self.lanes = scalar, lanes
        super().__init__(f"Vector({scalar}, {lanes})")

    @property
    def is_float(self) -> bool:
        return isinstance(self.scalar, types.Float)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.scalar).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _full(scalar: Any) -> Vector:
    return Vector(scalar, 512 // scalar.bitwidth)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, vector: Vector) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    position = context.cast(builder, arguments[1], signature.args[1], types.intp)
    pointer = builder.gep(array.data, [position])
    return builder.bitcast(pointer, context.get_value_type(vector).as_pointer())


def _llvm(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Call an LLVM intrinsic that is overloaded on the type of its first argument."""
    kind = arguments[0].type
    if isinstance(kind, ir.VectorType):
        name = f"{name}.v{kind.count}{kind.element.intrinsic_name}"
    else:
        name = f"{name}.{kind.intrinsic_name}"
    prototype = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, prototype, name), arguments)


@intrinsic
def load(_: Any, array: Any, position: Any) -> Typed:
    """Read one vector at a flat position of a contiguous array, which must be padded to hold it."""
    vector = _full(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, vector), align=1)

    return vector(array, position), emit


@intrinsic
def store(_: Any, array: Any, position: Any, values: Vector) -> Typed:
    """Write a vector at a flat position. Floats stored into integers are cut toward zero."""
    stored = Vector(array.dtype, values.lanes)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        value = arguments[2]
        if values.is_float and not stored.is_float:
            value = builder.fptosi(value, context.get_value_type(stored))
        builder.store(value, _address(context, builder, signature, arguments, stored), align=1)

    return types.none(array, position, values), emit


@intrinsic
def broadcast(_: Any, value: Any) -> Typed:
    """Return a vector with `value` in every lane."""
    vector = _full(types.unliteral(value))

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        empty = ir.Constant(context.get_value_type(vector), None)
        first = builder.insert_element(empty, arguments[0], ir.IntType(32)(0))
        zeros = ir.Constant(ir.VectorType(ir.IntType(32), vector.lanes), None)
        return builder.shuffle_vector(first, empty, zeros)

    return vector(value), emit


def _lanewise(on_integers: Emit | None, on_floats: Emit | None) -> Any:
    @intrinsic
    def operation(_: Any, left: Vector, right: Vector) -> Typed:
        instruction: Any = on_floats if left.is_float else on_integers
        return left(left, left), lambda _, builder, __, values: instruction(builder, *values)

    return operation


def _define(symbol: Any, on_integers: Emit | None, on_floats: Emit | None) -> None:
    operation = _lanewise(on_integers, on_floats)

    def implementation(left, right):  # type: ignore[no-untyped-def]
        if isinstance(left, Vector) and left == right:
            return lambda left, right: operation(left, right)

    overload(symbol)(implementation)


_define(operator.add, ir.IRBuilder.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.mul, ir.IRBuilder.fmul)
_define(operator.truediv, None, ir.IRBuilder.fdiv)
_define(operator.rshift, ir.IRBuilder.ashr, None)
_define(operator.and_, ir.IRBuilder.and_, None)
_define(operator.or_, ir.IRBuilder.or_, None)

larger = _lanewise(
    lambda builder, a, b: builder.select(builder.icmp_signed(">", a, b), a, b),
    lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b),
)
saturating_sum = _lanewise(
    lambda builder, a, b: _llvm(builder, "llvm.sadd.sat", a.type, a, b), None
)


@intrinsic
def magnitude(_: Any, values: Vector) -> Typed:
    """Return the absolute value of each lane."""
    name, flags = ("llvm.fabs", []) if values.is_float else ("llvm.abs", [cgutils.false_bit])
    return values(values), lambda _, builder, __, a: _llvm(builder, name, a[0].type, a[0], *flags)


@intrinsic
def bits_set(_: Any, values: Any) -> Typed:
    """Return the number of one bits of an integer, or of each lane."""
    return values(values), lambda _, builder, __, a: _llvm(builder, "llvm.ctpop", a[0].type, a[0])


@intrinsic
def highest_bit(_: Any, value: Any) -> Typed:
    """Return the position of the highest one bit of a positive integer."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sub(ir.IntType(64)(63), builder.ctlz(arguments[0], cgutils.true_bit))

    return types.int64(types.int64), emit


def _is_negative(builder: Any, vector: Vector, values: Any) -> Any:
    compare = builder.fcmp_ordered if vector.is_float else builder.icmp_signed
    return compare("<", values, ir.Constant(values.type, None))


@intrinsic
def negative_lanes(_: Any, values: Vector) -> Typed:
    """Return an integer with bit k set where lane k is negative."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        mask = builder.bitcast(
            _is_negative(builder, values, arguments[0]), ir.IntType(values.lanes)
        )
        return builder.zext(mask, ir.IntType(64))

    return types.int64(values), emit


def _has_masks(builder: Any) -> bool:
    """Say whether one instruction gathers the lanes' signs into a mask. NEON has none."""
    return bool(builder.module.triple.startswith("x86"))


@intrinsic
def count_negative(_: Any, values: Vector) -> Typed:
    """Return how many lanes of a vector of integers are negative."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        is_negative, lane = _is_negative(builder, values, arguments[0]), arguments[0].type.element
        if _has_masks(builder):
            mask = builder.bitcast(is_negative, ir.IntType(values.lanes))
            count = _llvm(builder, "llvm.ctpop", mask.type, mask)
        else:
            ones = builder.zext(is_negative, arguments[0].type)
            count = _llvm(builder, "llvm.vector.reduce.add", lane, ones)
        return builder.zext(count, ir.IntType(64))

    return types.int64(values), emit


@intrinsic
def where_negative(_: Any, test: Vector, values: Vector) -> Typed:
    """Return `values` in the lanes where `test` is negative, and zero elsewhere."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zeros = ir.Constant(arguments[1].type, None)
        return builder.select(_is_negative(builder, test, arguments[0]), arguments[1], zeros)

    return values(test, values), emit


@intrinsic
def total(_: Any, values: Vector) -> Typed:
    """Add up the lanes. Short integers are widened first, so they cannot overflow."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = arguments[0]
        if values.is_float:
            terms = [builder.extract_element(value, ir.IntType(32)(k)) for k in range(values.lanes)]
            while len(terms) > 1:
                terms = [builder.fadd(a, b) for a, b in zip(terms[::2], terms[1::2], strict=True)]
            return context.cast(builder, terms[0], values.scalar, types.float64)
        wide = ir.IntType(max(32, values.scalar.bitwidth))
        value = builder.sext(value, ir.VectorType(wide, values.lanes))
        return builder.sext(_llvm(builder, "llvm.vector.reduce.add", wide, value), ir.IntType(64))

    return (types.float64 if values.is_float else types.int64)(values), emit


@intrinsic
def greatest(_: Any, values: Vector) -> Typed:
    """Return the largest lane of a vector of integers."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lane = _llvm(builder, "llvm.vector.reduce.smax", arguments[0].type.element, arguments[0])
        return builder.sext(lane, ir.IntType(64))

    return types.int64(values), emit
