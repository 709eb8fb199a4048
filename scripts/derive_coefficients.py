#!/usr/bin/env python3
"""Derives the constants and polynomials of the portable maths. Needs mpmath.

Writes kernel/src/math/coefficients.rs; with --check, fails if that file is out of date instead.
"""

import argparse
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

import mpmath as mp
from mpmath import mpf

mp.mp.prec = 320

OUTPUT = Path(__file__).resolve().parent.parent / "kernel/src/math/coefficients.rs"
PRECISION = {"f32": 24, "f64": 53}
GRID_POINTS = 600  # Even, so that a symmetric grid misses the removable singularity at 0.

# sin and cos switch to Payne-Hanek reduction at 2 to this power.
HUGE_ANGLE_LOG2 = {"f32": 16, "f64": 32}
TANH_SPLIT = mpf(3) / 4
ERF_LIMIT = {"f32": 4, "f64": 6}


def round_to(value, bits):
    with mp.workprec(bits):
        return +value


def literal(value, ty):
    """The shortest Rust literal that reads back as `value`."""
    candidates = (f"{float(value):.{digits}e}" for digits in range(17))
    text = next(c for c in candidates if round_to(mpf(c), PRECISION[ty]) == value)
    mantissa, exponent = text.split("e")
    whole, _, fraction = mantissa.partition(".")
    groups = "_".join(fraction[i : i + 3] for i in range(0, len(fraction), 3))
    return f"{whole}.{groups or 0}" + (f"e{int(exponent)}" if int(exponent) else "")


def residuals(coefficients, grid):
    return [w * (mp.polyval(coefficients[::-1], x) - y) for x, y, w in grid]


def remez(grid, terms):
    """The polynomial with the least maximum weighted error on a grid of (x, y, weight)."""
    reference = [(2 * i + 1) * len(grid) // (2 * terms + 2) for i in range(terms + 1)]
    for _ in range(50):
        points = [grid[i] for i in reference]
        rows = [[x**j for j in range(terms)] + [(-1) ** i / w] for i, (x, _, w) in enumerate(points)]
        *coefficients, level = mp.lu_solve(rows, [y for _, y, _ in points])
        errors = residuals(coefficients, grid)
        if max(map(abs, errors)) <= abs(level) * 1.001:
            return coefficients
        # The next reference is the peak of each run of errors of one sign.
        reference = [0]
        for i, error in enumerate(errors):
            if (error > 0) != (errors[reference[-1]] > 0):
                reference.append(i)
            elif abs(error) > abs(errors[reference[-1]]):
                reference[-1] = i
        while len(reference) > terms + 1:
            reference.pop(0 if abs(errors[reference[0]]) < abs(errors[reference[-1]]) else -1)
    raise ArithmeticError("the Remez exchange did not converge")


def round_coefficients(coefficients, grid, bits):
    """Rounds from the lowest order up; the orders above absorb each error by least squares."""
    result = list(coefficients)
    terms = len(result)
    moments = [mp.fsum(w * w * x**j for x, _, w in grid) for j in range(2 * terms)]
    for i in range(terms):
        error = result[i] - round_to(result[i], bits)
        result[i] -= error
        free = range(i + 1, terms)
        if free:
            gram = [[moments[j + k] for k in free] for j in free]
            for j, change in zip(free, mp.lu_solve(gram, [error * moments[i + j] for j in free])):
                result[j] += change
    return result


def evaluation(literals):
    """Rust for a polynomial in `x`, unrolled because a loop would index an array at run time."""
    constant_term, *rest = literals
    if len(literals) < 7:
        steps = [f"x.mul_add({rest[-1]}, {rest[-2]})"]
        steps += [f"p.mul_add(x, {c})" for c in reversed(rest[:-2])]
        lines = [f"let p = {step};" for step in steps]
    else:
        # Horner's rule over pairs of terms halves the latency, which is what limits a host loop.
        pairs = [rest[i : i + 2] for i in range(0, len(rest), 2)]
        *lower, top = (f"x.mul_add({p[1]}, {p[0]})" if p[1:] else p[0] for p in pairs)
        lines = ["let square = x * x;", f"let p = {top};"]
        lines += [f"let p = square.mul_add(p, {pair});" for pair in reversed(lower)]
    # The constant term goes in last and alone, so that only one rounding is of its size.
    return lines + [f"p.mul_add(x, {constant_term})"]


@dataclass
class Fit:
    """A polynomial for `target`. `weight` turns its error into the caller's relative error."""

    name: str
    formula: str
    interval: tuple
    target: Callable
    weight: Callable
    terms: dict  # by type

    def rust(self, ty):
        low, high = map(mpf, self.interval)
        nodes = (mp.cospi(mpf(2 * i + 1) / (2 * GRID_POINTS)) for i in range(GRID_POINTS))
        xs = ((low + high - (high - low) * node) / 2 for node in nodes)
        grid = [(x, self.target(x), abs(self.weight(x))) for x in xs]
        coefficients = round_coefficients(remez(grid, self.terms[ty]), grid, PRECISION[ty])
        error = mp.log(max(map(abs, residuals(coefficients, grid))), 2)
        return [
            "",
            f"/// `{self.formula}` on [{float(low):.3f}, {float(high):.3f}].",
            f"/// Adds a relative error of 2^{float(error):.1f} to its caller's result.",
            "#[device]",
            f"pub fn {self.name}_poly_{ty}(x: {ty}) -> {ty} {{",
            *(f"    {line}" for line in evaluation([literal(c, ty) for c in coefficients])),
            "}",
        ]


def of_root(function):
    """Even and odd functions are fitted in the square of their argument."""
    return lambda z: function(mp.sqrt(z))


def fits():
    # The margins allow for a rounded quotient in the argument reduction.
    exp_range = (-mp.ln2 / 2 * 1.001, mp.ln2 / 2 * 1.001)
    angle_range = (0, (mp.pi / 4 * 1.005) ** 2)
    atanh_range = (0, (3 - 2 * mp.sqrt(2)) ** 2 * 1.0001)

    def exp_tail(x):
        return (mp.expm1(x) - x) / x**2

    def exp2_fit(name, terms):
        return Fit(name, "(2^x - 1) / x", (-0.5, 0.5),
                   lambda x: (2**x - 1) / x, lambda x: x / 2**x, terms)

    def odd_fit(name, formula, interval, function, terms):
        return Fit(name, f"({formula} - s) / s^3, x = s^2", interval,
                   of_root(lambda s: (function(s) - s) / s**3),
                   of_root(lambda s: s**3 / function(s)), terms)

    def erfc_fit(ty, terms):
        # The floor keeps the fit close where erfc is too small to matter.
        floor = mpf(2) ** (4 - PRECISION[ty])
        return Fit("ln_erfc", "ln(erfc(1 + x))", (0, ERF_LIMIT[ty] - 1),
                   lambda x: mp.log(mp.erfc(1 + x)),
                   lambda x: mp.erfc(1 + x) / mp.erf(1 + x) + floor, {ty: terms})

    return [
        Fit("exp", "(e^x - 1 - x) / x^2", exp_range,
            exp_tail, lambda x: x**2 / mp.exp(x), {"f32": 5, "f64": 10}),
        Fit("exp_m1", "(e^x - 1 - x) / x^2", exp_range,
            exp_tail, lambda x: x**2 / mp.expm1(x), {"f32": 6, "f64": 11}),
        exp2_fit("exp2", {"f32": 6, "f64": 11}),
        exp2_fit("short_exp2", {"f64": 7}),
        Fit("ln", "(ln(1 + x) - x) / x^2", (mp.sqrt(0.5) - 1.0001, mp.sqrt(2) - 0.9999),
            lambda x: (mp.log1p(x) - x) / x**2, lambda x: x**2 / mp.log1p(x), {"f32": 9}),
        Fit("ln", "2 (atanh(s) - s) / s^3, x = s^2", atanh_range,
            of_root(lambda s: 2 * (mp.atanh(s) - s) / s**3),
            of_root(lambda s: s**3 / (2 * mp.atanh(s))), {"f64": 7}),
        Fit("long_ln", "2 (atanh(s) - s - s^3 / 3) / s^5, x = s^2", atanh_range,
            of_root(lambda s: 2 * (mp.atanh(s) - s - s**3 / 3) / s**5),
            of_root(lambda s: s**5 / (2 * mp.atanh(s))), {"f64": 8}),
        Fit("short_log2", "2 atanh(s) / (s ln(2)), x = s^2", atanh_range,
            of_root(lambda s: 2 * mp.atanh(s) / (s * mp.ln2)),
            of_root(lambda s: s * mp.ln2 / (2 * mp.atanh(s))), {"f64": 5}),
        odd_fit("sin", "sin(s)", angle_range, mp.sin, {"f32": 3, "f64": 6}),
        Fit("cos", "(cos(s) - 1) / s^2, x = s^2", angle_range,
            of_root(lambda s: (mp.cos(s) - 1) / s**2),
            of_root(lambda s: s**2 / mp.cos(s)), {"f32": 4, "f64": 7}),
        odd_fit("tanh", "tanh(s)", (0, TANH_SPLIT**2), mp.tanh, {"f32": 6, "f64": 13}),
        Fit("erf", "erf(s) / s - 1, x = s^2", (0, 1),
            of_root(lambda s: mp.erf(s) / s - 1),
            of_root(lambda s: s / mp.erf(s)), {"f32": 7, "f64": 13}),
        erfc_fit("f32", 7),
        erfc_fit("f64", 18),
        odd_fit("asin", "asin(s)", (0, 0.25), mp.asin, {"f32": 6, "f64": 13}),
        odd_fit("atan", "atan(s)", (0, 1), mp.atan, {"f32": 9, "f64": 20}),
        odd_fit("sinh", "sinh(s)", (0, 1), mp.sinh, {"f32": 4, "f64": 7}),
    ]


def constant(name, ty, value):
    return f"pub const {name}_{ty.upper()}: {ty} = {literal(mpf(value), ty)};"


def split(name, ty, value, doc, **bits):
    """`value` as a sum of constants, with the given number of bits in each."""
    lines = ["", f"// {doc}"]
    for suffix, count in bits.items():
        part = round_to(value, count)
        lines.append(constant(f"{name}_{suffix}", ty, part))
        value -= part
    return lines


def two_over_pi_words(ty, width, count):
    # The first bit is the one that, times the last bit of the least huge angle, is worth 2.
    first_bit = PRECISION[ty] - HUGE_ANGLE_LOG2[ty]
    with mp.workprec(width * count + 64):
        bits = int(mp.ldexp(2 / mp.pi, width * count - 1 - first_bit))
    words = ((bits >> width * i) % 2**width for i in reversed(range(count)))
    return [
        "",
        f"/// The bits of 2/π, from the one worth 2^{first_bit} down.",
        "#[rustfmt::skip]",
        f"pub const TWO_OVER_PI_BITS_{ty.upper()}: [u{width}; {count}] = [",
        *(f"    0x{word:0{width * 5 // 16 - 1}_x}," for word in words),
        "];",
    ]


def source():
    lines = [
        "//! Written by `scripts/derive_coefficients.py`: change that script, not this file.",
        "",
        "// A fitted coefficient can be close to a well-known constant without being it.",
        "#![allow(clippy::approx_constant)]",
        "",
        "use windrow_macros::device;",
    ]
    for ty, width, exponent_bits, words in [("f32", 32, 8, 7), ("f64", 64, 11, 19)]:
        full = PRECISION[ty]
        lines += split("LN_2", ty, +mp.ln2, "ln(2). The high part times any exponent is exact.",
                       HI=full - exponent_bits, LO=full)
        lines += split("LOG2_E", ty, 1 / mp.ln2, "1 / ln(2).", HI=full, LO=full)
        lines += split("LOG10_2", ty, mp.log10(2), "log10(2). The high part times any exponent is exact.",
                       HI=full - exponent_bits, LO=full)
        lines += split("LOG10_E", ty, 1 / mp.ln10, "1 / ln(10).", HI=full, LO=full)
        lines += split("HALF_PI", ty, mp.pi / 2, "π/2.", HI=full, MID=full, LO=full)
        lines += [
            "",
            "// The ends of the ranges that the polynomials and the bits of 2/π are made for.",
            constant("HUGE_ANGLE", ty, 2 ** HUGE_ANGLE_LOG2[ty]),
            constant("TANH_SPLIT", ty, TANH_SPLIT),
            constant("ERF_LIMIT", ty, ERF_LIMIT[ty]),
        ]
        lines += two_over_pi_words(ty, width, words)
    lines += split("TWO_THIRDS", "f64", mpf(2) / 3, "2/3.", HI=53, LO=53)
    for fit in fits():
        for ty in fit.terms:
            lines += fit.rust(ty)
    return "\n".join(lines) + "\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="compare, and write nothing")
    if not parser.parse_args().check:
        OUTPUT.write_text(source(), encoding="utf-8")
    elif OUTPUT.read_text(encoding="utf-8") != source():
        sys.exit(f"{OUTPUT} is out of date")


if __name__ == "__main__":
    main()
