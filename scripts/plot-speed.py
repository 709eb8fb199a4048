#!/usr/bin/env python3
"""Plots speed against size as an SVG, with one panel for each file that a benchmark wrote with `--times FILE`."""

import argparse
import csv
import math
from collections import defaultdict
from pathlib import Path
from xml.sax.saxutils import escape

WIDTH, HEIGHT = 460, 360
LEFT, RIGHT, TOP, BOTTOM = 64, 440, 36, 306
COLOURS = ["#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555"]


def read_curves(path, case):
    """For each contestant, its points as log2 of the size and log10 of GB/s."""
    curves = defaultdict(dict)
    with open(path, newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            if row["case"] == case and int(row["bytes"]) > 0:
                for name, ns in [("Windrow", row["windrow_ns"]), (row["peer"], row["peer_ns"])]:
                    curves[name][math.log2(int(row["n"]))] = math.log10(int(row["bytes"]) / float(ns))
    if len(curves["Windrow"]) < 2:
        raise ValueError(f"it has fewer than two sizes of {case}")
    return curves


def text(x, y, words, anchor="middle", attributes=""):
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" {attributes}>{escape(words)}</text>'


def line(points, colour, width=1):
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="{width}"/>'


def panel(title, curves):
    sizes = sorted(curves["Windrow"])
    speeds = [speed for curve in curves.values() for speed in curve.values()]
    low, high = math.floor(min(speeds)), math.floor(max(speeds)) + 1

    def x_of(size):
        return LEFT + (RIGHT - LEFT) * (size - sizes[0]) / (sizes[-1] - sizes[0])

    def y_of(speed):
        return BOTTOM - (BOTTOM - TOP) * (speed - low) / (high - low)

    yield text((LEFT + RIGHT) / 2, 22, title, attributes='font-weight="bold"')
    yield text((LEFT + RIGHT) / 2, HEIGHT - 12, "elements")
    yield text(-(TOP + BOTTOM) / 2, 18, "GB/s, from submit to result", attributes='transform="rotate(-90)"')
    for decade in range(low, high + 1):
        yield line([(LEFT, y_of(decade)), (RIGHT, y_of(decade))], "#dddddd")
        yield text(LEFT - 6, y_of(decade) + 4, f"{10**decade:g}", "end")
    for size in sizes:
        yield text(x_of(size), BOTTOM + 20, "2" + f"{size:.0f}".translate(str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")))
    # Backwards, so that Windrow's curve is on top.
    for place, (name, curve) in reversed(list(enumerate(curves.items()))):
        colour, width = COLOURS[place % len(COLOURS)], 3 if place == 0 else 1.5
        points = [(x_of(size), y_of(speed)) for size, speed in sorted(curve.items())]
        yield line(points, colour, width)
        yield from (f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{width + 1}" fill="{colour}"/>' for x, y in points)
        legend = BOTTOM - 16 * (len(curves) - place)
        yield line([(RIGHT - 135, legend), (RIGHT - 115, legend)], colour, width)
        yield text(RIGHT - 110, legend + 4, name, "start")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("panels", nargs="+", metavar="TITLE=FILE")
    parser.add_argument("--case", default="sum_f32")
    parser.add_argument("--output", type=Path, required=True)
    arguments = parser.parse_args()
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH * len(arguments.panels)} {HEIGHT}"'
        ' font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for place, argument in enumerate(arguments.panels):
        title, _, path = argument.rpartition("=")
        try:
            curves = read_curves(path, arguments.case)
        except KeyError:
            parser.error(f"{path} was not written by --times")
        except (OSError, ValueError) as cause:
            parser.error(f"{path}: {cause}")
        parts += [f'<g transform="translate({WIDTH * place})">', *panel(title or Path(path).stem, curves), "</g>"]
    arguments.output.write_text("\n".join([*parts, "</svg>\n"]), encoding="utf-8")


if __name__ == "__main__":
    main()
