"""Vectors in space. Points on the ground are complex numbers, x + iy, which Python does faster."""

import math
from dataclasses import dataclass


@dataclass(slots=True)
class Vec:
    x: float
    y: float
    z: float

    @classmethod
    def above(cls, point: complex, z: float = 0.0) -> "Vec":
        return cls(point.real, point.imag, z)

    @property
    def flat(self) -> complex:
        return complex(self.x, self.y)

    def __add__(self, other: "Vec") -> "Vec":
        return Vec(self.x + other.x, self.y + other.y, self.z + other.z)

    def __sub__(self, other: "Vec") -> "Vec":
        return Vec(self.x - other.x, self.y - other.y, self.z - other.z)

    def __mul__(self, factor: float) -> "Vec":
        return Vec(self.x * factor, self.y * factor, self.z * factor)

    def __abs__(self) -> float:
        return math.sqrt(self.dot(self))

    def dot(self, other: "Vec") -> float:
        return self.x * other.x + self.y * other.y + self.z * other.z

    def cross(self, other: "Vec") -> "Vec":
        return Vec(
            self.y * other.z - self.z * other.y,
            self.z * other.x - self.x * other.z,
            self.x * other.y - self.y * other.x,
        )

    def unit(self) -> "Vec":
        return self * (1 / (abs(self) or 1.0))


UP = Vec(0.0, 0.0, 1.0)


def direction(offset: complex) -> complex:
    """The unit vector along `offset`, or along x if it has no length.

    >>> direction(3 + 4j), direction(0j)
    ((0.6+0.8j), (1+0j))
    """
    return offset / abs(offset) if offset else 1 + 0j


def clip(value: float, low: float = -1.0, high: float = 1.0) -> float:
    return low if value < low else high if value > high else value
