"""Derives coefficients.h. Needs mpmath, and takes half a minute.

python compiler/expr/math/fit.py | clang-format-22 > compiler/expr/math/coefficients.h
"""

from collections.abc import Callable

import mpmath as mp
from mpmath import mpf

mp.mp.dps = 100

POINTS_PER_COEFFICIENT = 10
SETTLING_STEPS = 10
FIRST_ITERATIONS = 30
REFIT_ITERATIONS = 4
SINGLE, DOUBLE = 24, 53

# For given coefficients: the relative error at one point, and its gradient.
Residual = Callable[[list[mpf]], tuple[mpf, list[mpf]]]


def chebyshev_points(low: float, high: float, coefficients: int) -> list[mpf]:
    count = POINTS_PER_COEFFICIENT * coefficients
    return [(low + high) / 2 + (high - low) / 2 * mp.cospi(mpf(2 * i + 1) / (2 * count)) for i in range(count)]


def gauss_newton(residuals: list[Residual], weights: list[mpf], c: list[mpf], fixed: int) -> list[mpf]:
    """One step toward the least weighted sum of squares, which leaves the first `fixed` coefficients alone."""
    errors, gradients = zip(*(residual(c) for residual in residuals), strict=True)
    columns = list(zip(*gradients, strict=True))[fixed:]
    weighted = [[w * g for w, g in zip(weights, column, strict=True)] for column in columns]
    gram = mp.matrix([[mp.fdot(a, b) for b in columns] for a in weighted])
    step = mp.lu_solve(gram, [mp.fdot(a, errors) for a in weighted])
    return c[:fixed] + [old - change for old, change in zip(c[fixed:], step, strict=True)]


def minimax(residuals: list[Residual], start: list[mpf], bits: int, given: int = 0) -> list[mpf]:
    """Lawson's iteration: least squares, with the weight moved again and again to where the error is large.

    The coefficients are rounded to `bits` one at a time, so that the later ones can make up for it. The first
    `given` stay as they are.
    """
    c = start
    weights = [mpf(1)] * len(residuals)
    for fixed in range(given, len(c)):
        for _ in range(FIRST_ITERATIONS if fixed == given else REFIT_ITERATIONS):
            c = gauss_newton(residuals, weights, c, fixed)
            weights = [w * abs(residual(c)[0]) for w, residual in zip(weights, residuals, strict=True)]
            heaviest = max(weights)
            weights = [w / heaviest + 1e-4 for w in weights]
        with mp.workprec(bits):
            c[fixed] = +c[fixed]
    return c


def series(
    function: Callable[[mpf], mpf], head: list[mpf], powers: range, interval: tuple[float, float], bits: int
) -> list[mpf]:
    """Fits function(x) = head[0] + head[1] x + ... + the sum of c[i] x^powers[i]."""

    def residual_at(x: mpf) -> Residual:
        exact = function(x)
        rest = 1 - mp.fsum(h * x**i for i, h in enumerate(head)) / exact
        gradient = [x**power / exact for power in powers]
        return lambda c: (mp.fdot(gradient, c) - rest, gradient)

    residuals = [residual_at(x) for x in chebyshev_points(*interval, len(powers))]
    return minimax(residuals, [mpf(0)] * len(powers), bits)


def erf_start(points: list[mpf], p_terms: int, q_terms: int, power: int) -> list[mpf]:
    """A first guess for erf_ratio. With P = S^power the problem is linear: Q = S (x erfc x / erf x)^(1/power)."""
    s_terms = (p_terms - 1) // power + 1

    def residual_at(x: mpf) -> Residual:
        ratio = mp.root(x * mp.erfc(x) / mp.erf(x), power)
        weight = mp.erfc(x) / ratio
        gradient = [weight * ratio * x**i for i in range(s_terms)] + [-weight * x ** (i + 1) for i in range(q_terms)]
        return lambda c: (mp.fdot(gradient, c) - weight, gradient)

    c = gauss_newton([residual_at(x) for x in points], [mpf(1)] * len(points), [mpf(0)] * (s_terms + q_terms), 0)
    p = mp.taylor(lambda x: mp.fsum(c[i] * x**i for i in range(s_terms)) ** power, 0, p_terms - 1)
    return [*p, *c[s_terms:]]


def erf_ratio(p_terms: int, q_terms: int, power: int, limit: float, bits: int) -> tuple[list[mpf], list[mpf]]:
    """Fits erf x = x P(x) / (x P(x) + Q(x)^power), with Q(0) = 1."""

    def residual_at(x: mpf, exact: mpf, weight: int) -> Residual:
        p_basis = [x ** (i + 1) for i in range(p_terms)]
        q_basis = [x ** (i + 1) for i in range(q_terms)]

        def residual(c: list[mpf]) -> tuple[mpf, list[mpf]]:
            p = mp.fdot(p_basis, c[:p_terms])
            q = 1 + mp.fdot(q_basis, c[p_terms:])
            denominator = p + q**power
            # The gradient as it is where the fit is exact, which keeps early steps from diverging.
            by_p = weight * (1 - exact) / (exact * denominator)
            by_q = -weight * power * q ** (power - 1) / denominator
            error = weight * (p / (denominator * exact) - 1)
            return error, [b * by_p for b in p_basis] + [b * by_q for b in q_basis]

        return residual

    points = chebyshev_points(0, limit, p_terms + q_terms)
    # Every larger argument gets the value at the limit, so that must round to 1.
    residuals = [residual_at(x, mp.erf(x), 1) for x in points] + [residual_at(mpf(limit), mpf(1), 4)]
    c = erf_start(points, p_terms, q_terms, power)
    for _ in range(SETTLING_STEPS):
        c = gauss_newton(residuals, [mpf(1)] * len(residuals), c, 0)
    # The slope at 0 decides every small result, so the fit may not trade it away.
    c = minimax(residuals, parts(2 / mp.sqrt(mp.pi), 1, bits) + c[1:], bits, given=1)
    return c[:p_terms], [mpf(1), *c[p_terms:]]


def parts(value: mpf, count: int, bits: int) -> list[mpf]:
    """Numbers of `bits` bits, each holding what the ones before it leave of `value`."""
    with mp.workprec(bits):
        first = +value
    return [first] if count == 1 else [first, *parts(value - first, count - 1, bits)]


def emit(name: str, comment: str, float32: list[mpf], float64: list[mpf]) -> None:
    print(f"\n// {comment}\ninline constexpr Coefficients {name} = {{")
    for field, values, digits in (("float32", float32, SINGLE), ("float64", float64, DOUBLE)):
        if values:
            # Hexadecimal, without the zeros that a float32 leaves at the end of a double.
            literals = (float(v).hex().replace("0" * ((DOUBLE - digits) // 4) + "p", "p") for v in values)
            print(f".{field} = {{{', '.join(literals)}}},")
    print("};")


def main() -> None:
    print('// Written by fit.py.\n#pragma once\n\n#include "compiler/expr/math/polynomial.h"\n\nnamespace kiln::math {')

    for name, comment, value, count in (
        ("kLn2", "ln 2", mp.log(2), 2),
        ("kThird", "1/3", mpf(1) / 3, 2),
        ("kHalfPi", "pi/2", mp.pi / 2, 3),
    ):
        emit(name, f"{comment}, as a sum.", parts(value, count, SINGLE), parts(value, count, DOUBLE))

    within_ln2 = (-0.6932, 0.6932)
    emit(
        "kExp",
        "exp r = 1 + r P(r), for |r| <= ln 2.",
        series(mp.exp, [1], range(1, 8), within_ln2, SINGLE),
        series(mp.exp, [1], range(1, 14), within_ln2, DOUBLE),
    )
    emit(
        "kExpTail",
        "exp r = 1 + r + r^2/2 + r^3 P(r), for |r| <= ln 2.",
        [],
        series(mp.exp, [1, 1, 0.5], range(3, 15), within_ln2, DOUBLE),
    )
    emit(
        "kExp4",
        "4^r = 1 + r P(r), for |r| <= 1/2.",
        series(lambda r: 4**r, [1], range(1, 8), (-0.5001, 0.5001), SINGLE),
        [],
    )

    fractions = (-0.2929, 0.4143)
    emit(
        "kLog",
        "log(1 + f) = f + f^2 P(f), for 1 + f between sqrt(1/2) and sqrt(2).",
        series(mp.log1p, [0, 1], range(2, 10), fractions, SINGLE),
        series(mp.log1p, [0, 1], range(2, 22), fractions, DOUBLE),
    )
    emit(
        "kLog4",
        "log4(1 + f) = f P(f), for the same f.",
        series(lambda f: mp.log(1 + f, 4), [], range(1, 10), fractions, SINGLE),
        [],
    )
    emit(
        "kAtanhTail",
        "atanh s = s + s^3/3 + s^5 P(s^2), for s = f / (2 + f).",
        [],
        series(mp.atanh, [0, 1, 0, mpf(1) / 3], range(5, 21, 2), (0, 0.1716), DOUBLE),
    )

    emit(
        "kCoth",
        "r coth r = 1 + r^2 P(r^2), for |r| <= (ln 2) / 4.",
        series(lambda r: r * mp.coth(r), [1], range(2, 6, 2), (0, 0.1733), SINGLE),
        series(lambda r: r * mp.coth(r), [1], range(2, 12, 2), (0, 0.1733), DOUBLE),
    )

    limit32, limit64 = 3.921875, 5.9375
    p32, q32 = erf_ratio(7, 4, 2, limit32, SINGLE)
    p64, q64 = erf_ratio(24, 9, 1, limit64, DOUBLE)
    emit("kErfLimit", "From here on, erf rounds to 1.", [limit32], [limit64])
    emit("kErfP", "erf x = x P(x) / (x P(x) + Q(x)^k); k is 2 in float32 and 1 in float64.", p32, p64)
    emit("kErfQ", "The Q that goes with kErfP.", q32, q64)

    emit(
        "kSin",
        "sin r = r + r^3 P(r^2), for |r| <= 0.96.",
        series(mp.sin, [0, 1], range(3, 11, 2), (0, 0.96), SINGLE),
        series(mp.sin, [0, 1], range(3, 17, 2), (0, 0.96), DOUBLE),
    )
    emit(
        "kCos",
        "cos r = 1 + r^2 P(r^2), for |r| <= 0.96.",
        series(mp.cos, [1], range(2, 10, 2), (0, 0.96), SINGLE),
        series(mp.cos, [1], range(2, 16, 2), (0, 0.96), DOUBLE),
    )

    emit(
        "kExpm1",
        "exp x - 1 = x + x^2 P(x), for |x| <= 1.",
        series(mp.expm1, [0, 1], range(2, 10), (-1, 1), SINGLE),
        series(mp.expm1, [0, 1], range(2, 17), (-1, 1), DOUBLE),
    )
    for name, function, limit, terms32, terms64 in (
        ("sinh", mp.sinh, 1, 3, 7),
        ("asin", mp.asin, 0.5, 5, 12),
        ("atan", mp.atan, 1, 8, 20),
    ):
        emit(
            f"k{name.capitalize()}",
            f"{name} x = x + x^3 P(x^2), for |x| <= {limit}.",
            series(function, [0, 1], range(3, 3 + 2 * terms32, 2), (0, limit), SINGLE),
            series(function, [0, 1], range(3, 3 + 2 * terms64, 2), (0, limit), DOUBLE),
        )
    print("\n}  // namespace kiln::math")


if __name__ == "__main__":
    main()
