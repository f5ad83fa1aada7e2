"""The array types that the contracts use."""

from nerfw.native.arrays import Flags, Floats, Ints

__all__ = ["Flags", "Floats", "Ints"]
