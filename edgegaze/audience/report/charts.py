"""The report's drawings, as inline SVG."""

import math
import textwrap
from collections.abc import Mapping, Sequence

from edgegaze.audience.report.markup import Markup, duration, percent, tag
from edgegaze.audience.site import Zone

WIDTH, HEIGHT = 480, 220
LEFT, TOP, BOTTOM = 46, 10, 24
MAP_HEIGHT, MAP_MARGIN = 300, 34


def bars(title: str, labels: Sequence[str], series: Mapping[str, Sequence[float]]) -> Markup:
    """Each series is part of the one before, and is drawn over it."""
    step = _round_step(max((value for values in series.values() for value in values), default=0) / 4)
    floor, pitch = HEIGHT - BOTTOM, (WIDTH - LEFT - 12) / max(len(labels), 7)
    unit = (floor - TOP) / (4 * step)
    parts = []
    for line in range(5):
        y = floor - line * step * unit
        parts.append(tag("line", x1=LEFT, x2=WIDTH, y1=y, y2=y, class_="rule"))
        parts.append(tag("text", f"{line * step:,}", x=LEFT - 6, y=y + 4, text_anchor="end"))
    stride = math.ceil((7 * max(map(len, labels), default=1) + 8) / pitch)
    shades = ["pale", "strong"][-len(series) :]
    for index, label in enumerate(labels):
        hint = f"{label}: " + ", ".join(f"{name} {values[index]:,}" for name, values in series.items())
        for shade, values in zip(shades, series.values(), strict=True):
            x, height = LEFT + (index + 0.1) * pitch, values[index] * unit
            box = {"x": x, "y": floor - height, "width": 0.8 * pitch, "height": height}
            parts.append(tag("rect", tag("title", hint), class_=shade, **box))
        if index % stride == 0:
            parts.append(
                tag("text", label, x=LEFT + (index + 0.5) * pitch, y=HEIGHT - 7, text_anchor="middle")
            )
    keys = [tag("span", name, class_=f"key {shade}") for name, shade in zip(series, shades, strict=True)]
    return _figure(title, keys, parts, HEIGHT)


def attention_map(zones: Sequence[Zone], attention: Mapping[str, float]) -> Markup:
    """The wall to scale, as visitors face it. The more attention a zone had, the darker it is."""
    xs = [0, *(zone.x + side * zone.width for zone in zones for side in (-0.5, 0.5))]
    ys = [0, *(zone.y + side * zone.height for zone in zones for side in (-0.5, 0.5))]
    room_x, room_y = WIDTH - 2 * MAP_MARGIN, MAP_HEIGHT - 2 * MAP_MARGIN
    scale = min(room_x / max(max(xs) - min(xs), 1.5), room_y / max(max(ys) - min(ys), 0.5))
    height = round(max(max(ys) - min(ys), 0.5) * scale) + 2 * MAP_MARGIN + 12
    origin_x = WIDTH / 2 - scale * (min(xs) + max(xs)) / 2
    origin_y = (height - 12) / 2 + scale * (min(ys) + max(ys)) / 2
    most, total = max(attention.values(), default=0), sum(attention.values())
    shapes, names = [], []
    for zone in sorted(zones, key=lambda zone: -zone.width * zone.height):
        seconds = attention.get(zone.name, 0)
        x, y = origin_x + scale * zone.x, origin_y - scale * zone.y
        across, down = max(scale * zone.width, 48.0), max(scale * zone.height, 48.0)
        share = percent(seconds / total if total else None)
        shapes.append(
            tag(
                "rect", tag("title", f"{zone.name}: {duration(seconds)}, {share} of the attention"),
                x=x - across / 2, y=y - down / 2, width=across, height=down, rx=3, class_="zone",
                fill_opacity=f"{0.06 + 0.74 * seconds / (most or 1):.2f}",
            )
        )  # fmt: skip
        lines = textwrap.wrap(zone.name, max(7, int(across / 6.5)), max_lines=2, placeholder="…")
        for row, line in enumerate([*lines, share]):
            kind = "name share" if row == len(lines) else "name"
            names.append(tag("text", line, x=x, y=y + 4 + 14 * (row - len(lines) / 2), class_=kind))
    if not any(zone.x == zone.y == 0 for zone in zones):
        names.append(tag("circle", cx=origin_x, cy=origin_y, r=4, class_="lens"))
        names.append(tag("text", "camera", x=origin_x, y=origin_y - 9, text_anchor="middle"))
    metres = _round_step(40 / scale)
    names.append(tag("line", x1=8, x2=8 + metres * scale, y1=height - 6, y2=height - 6, class_="ruler"))
    names.append(tag("text", f"{metres} m", x=14 + metres * scale, y=height - 2))
    return _figure("Share of attention, on the wall as visitors face it", [], shapes + names, height)


def _figure(title: str, keys: list[Markup], parts: list[Markup], height: int) -> Markup:
    drawing = tag("svg", parts, viewBox=f"0 0 {WIDTH} {height}", role="img", aria_label=title)
    return tag("figure", tag("figcaption", tag("b", title), keys), drawing)


def _round_step(least: float) -> int:
    """The first of 1, 2, 3, 5, 10, 20, ... that is `least` or more."""
    return next(
        factor * int(10**power)
        for power in range(30)
        for factor in (1, 2, 3, 5)
        if factor * 10**power >= least
    )
