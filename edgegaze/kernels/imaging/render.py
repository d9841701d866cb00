"""This module does the per-pixel work of drawing a synthetic face.

Lengths are millimetres. The camera's axis is z, with x to the right of its picture and y down.
"""

import math

import numpy as np

from edgegaze.kernels.support.jit import Array, Bytes, Floats, inline, kernel

BALL_RADIUS = 12.0
"""Millimetres: the eyeball's radius. Raising it draws a larger, flatter eyeball."""
IRIS_DISTANCE = 10.5
"""Millimetres from the eyeball's centre to the iris, as it appears through the cornea. Raising it moves the
iris further for the same change of gaze."""


@kernel
def draw_surface(vertices: Floats, albedo: Floats, layer: Floats, nearness: Floats) -> None:
    """Draw the side of a textured grid that faces the camera, where it is nearer than what is there.

    vertices: (rows, columns, 4): picture x, picture y, 1/z, illumination
    albedo:   a 2-D texture that spans the grid from corner to corner
    layer, nearness: (h, w) brightness and 1/z; a nearness of 0 is empty
    """
    rows, columns = vertices.shape[:2]
    u_step = (albedo.shape[1] - 1) / (columns - 1)
    v_step = (albedo.shape[0] - 1) / (rows - 1)
    for row in range(rows - 1):
        for column in range(columns - 1):
            # A cell is two right triangles: one with its right angle top left, one bottom right.
            for half in range(2):
                r, c, step = row + half, column + half, 1 - 2 * half
                _draw_triangle(
                    (vertices[r, c], vertices[r, c + step], vertices[r + step, c]),
                    (c * u_step, r * v_step, step * u_step, step * v_step),
                    albedo,
                    layer,
                    nearness,
                )


@inline
def _draw_triangle(
    corners: tuple[Floats, Floats, Floats],
    texels: tuple[float, float, float, float],
    albedo: Floats,
    layer: Floats,
    nearness: Floats,
) -> None:
    """Rasterise one textured triangle with a depth test, unless it faces away from the camera.

    `texels` holds the first corner's u and v in the texture, then the change of u to the second corner and of
    v to the third.
    """
    a, b, c = corners
    ax, ay = np.float64(a[0]), np.float64(a[1])
    bx, by, cx, cy = b[0] - ax, b[1] - ay, c[0] - ax, c[1] - ay
    area = bx * cy - by * cx
    if not area > 1e-6:
        return
    # A pixel is a + s (b - a) + t (c - a), and inside where s, t and 1 - s - t are all positive.
    s_per_x, s_per_y, t_per_x, t_per_y = cy / area, -cx / area, -by / area, bx / area
    u0, v0, u_per_s, v_per_t = texels
    near, near_per_s, near_per_t = a[2], b[2] - a[2], c[2] - a[2]
    lit, lit_per_s, lit_per_t = a[3], b[3] - a[3], c[3] - a[3]
    last_u, last_v = albedo.shape[1] - 2, albedo.shape[0] - 2
    top = max(0, math.ceil(min(a[1], b[1], c[1])))
    bottom = min(layer.shape[0] - 1, math.floor(max(a[1], b[1], c[1])))
    for y in range(top, bottom + 1):
        s0, t0 = s_per_y * (y - ay) - s_per_x * ax, t_per_y * (y - ay) - t_per_x * ax
        left, right = _narrow(0.0, layer.shape[1] - 1.0, s0, s_per_x)
        left, right = _narrow(left, right, t0, t_per_x)
        left, right = _narrow(left, right, 1 - s0 - t0, -s_per_x - t_per_x)
        for x in range(math.ceil(left), math.floor(right) + 1):
            s, t = s0 + s_per_x * x, t0 + t_per_x * x
            here = near + s * near_per_s + t * near_per_t
            if here > nearness[y, x]:
                u, v = u0 + s * u_per_s, v0 + t * v_per_t
                i, j = max(0, min(int(v), last_v)), max(0, min(int(u), last_u))
                above = _mix(albedo[i, j], albedo[i, j + 1], u - j)
                below = _mix(albedo[i + 1, j], albedo[i + 1, j + 1], u - j)
                layer[y, x] = _mix(above, below, v - i) * (lit + s * lit_per_s + t * lit_per_t)
                nearness[y, x] = here


@inline
def _narrow(left: float, right: float, offset: float, slope: float) -> tuple[float, float]:
    """Return the part of a span where offset + slope x >= 0, slightly widened to leave no cracks."""
    if abs(slope) < 1e-9:
        return left, right
    edge = -offset / slope
    return (max(left, edge - 1e-4), right) if slope > 0 else (left, min(right, edge + 1e-4))


@inline
def _mix(first: float, second: float, share: float) -> float:
    """Interpolate linearly from `first`, at a `share` of 0, to `second`, at 1."""
    return first + (second - first) * share


@inline
def _step(distance: float, width: float) -> float:
    """Return a smoothstep: 0 well before an edge, 1 well past it, and a smooth rise over `width`."""
    t = min(1.0, max(0.0, 0.5 + distance / width))
    return t * t * (3 - 2 * t)


@kernel
def draw_eye(
    rays: Array, vectors: Array, lids: Array, tones: Array, box: Array, layer: Floats, nearness: Floats
) -> None:
    """Paint lids on the skin that is drawn already, and cast rays at the eyeball between them.

    All positions and directions are in the head's coordinates.

    rays:    (4, 3): the camera's place; the ray of pixel (0, 0); its change per column; per row
    vectors: (4, 3): the eyeball's centre, unit gaze, unit direction to the light, the highlight's place
    lids:    x of the eye's middle, half width (negative if the outer corner is at lesser x), rise of
             the outer corner, y of the upper lid, of the lower lid and of the crease, thickness of the lashes
    tones:   sclera, iris, highlight, ambient share, iris radius, pupil radius, size of a pixel
    box:     left, top, right, bottom of the pixels to visit
    layer, nearness: (h, w), as `draw_surface` has left them. The eye is painted into `layer`.

    `rays` are scaled so that a pixel's ray over its `nearness` reaches the skin. `lids` and `tones` each have
    shape (7,). In `tones`, the first three are brightnesses, the ambient share runs from 0 to 1, and the last
    three are millimetres.
    """
    middle, half_width, rise, upper, lower = lids[0], lids[1], lids[2], lids[3], lids[4]
    crease_height, lash_thickness = lids[5], lids[6]
    blur = max(0.45, 1.5 * tones[6])
    for row in range(max(0, box[1]), min(layer.shape[0], box[3])):
        for column in range(max(0, box[0]), min(layer.shape[1], box[2])):
            if nearness[row, column] == 0:
                continue
            ray = (
                rays[1, 0] + column * rays[2, 0] + row * rays[3, 0],
                rays[1, 1] + column * rays[2, 1] + row * rays[3, 1],
                rays[1, 2] + column * rays[2, 2] + row * rays[3, 2],
            )
            # `outward` runs from -1 at the eye's inner corner to 1 at its outer one. The bare numbers below
            # shape the lids, the crease, the lashes and their shadows.
            outward = (rays[0, 0] + ray[0] / nearness[row, column] - middle) / half_width
            y = rays[0, 1] + ray[1] / nearness[row, column] + rise * outward
            behind_eye = rays[0, 2] + ray[2] / nearness[row, column] - vectors[0, 2]
            if abs(outward) > 1.3 or abs(y) > 14 or behind_eye > BALL_RADIUS:
                continue
            arch = 1 - outward * outward
            # The upper lid peaks toward the nose, the lower one toward the temple.
            above_lower = lower * max(arch, 0.0) * (1 + 0.15 * outward) - y
            gap = (lower - upper) * max(arch, 0.0) * (1 - 0.05 * outward + 0.18 * outward * outward)
            below_upper = gap - above_lower
            within = _step(arch * abs(half_width) / 2, blur)

            crease = (y + 1.2 - crease_height * (1 - 0.75 * outward * outward)) / 0.8
            skin = layer[row, column] * (1 - 0.3 * _step(arch + 0.1, 0.9) / (1 + crease * crease) ** 2)
            lashes = lash_thickness * (0.8 + 0.35 * outward)
            fringe = _step(below_upper + lashes, blur + 0.7) * _step(above_lower + 0.3, blur)
            skin *= 1 - 0.8 * fringe * _step(arch + 0.1 * outward, 0.35)
            skin *= 1 - 0.25 * within / (1 + (above_lower + 0.5) ** 2 * 2) ** 2
            opening = _step(below_upper, blur) * _step(above_lower, blur) * within
            opening *= min(1.0, gap / blur)
            if opening > 0:
                shadow = (0.45 + 0.55 * _step(below_upper - 0.6, 4.0)) * (
                    0.55 + 0.45 * _step(arch - 0.3, 0.7)
                )
                skin = _mix(skin, _eyeball(rays[0], ray, vectors, tones, shadow, blur), opening)
            layer[row, column] = skin


@inline
def _dot(first: tuple[float, float, float] | Array, second: tuple[float, float, float] | Array) -> float:
    """Return the dot product of two 3-vectors."""
    return float(first[0] * second[0] + first[1] * second[1] + first[2] * second[2])


@inline
def _along(
    start: tuple[float, float, float] | Array, ray: tuple[float, float, float] | Array, length: float
) -> tuple[float, float, float]:
    """Return the point `start` + `length` * `ray`."""
    return start[0] + length * ray[0], start[1] + length * ray[1], start[2] + length * ray[2]


@inline
def _eyeball(
    camera: Array, ray: tuple[float, float, float], vectors: Array, tones: Array, shadow: float, blur: float
) -> float:
    """Return the brightness of the eyeball where a ray meets it.

    `camera` (3,) is the ray's origin, and `vectors` and `tones` are as in `draw_eye`. `shadow` is a factor on
    the brightness, and `blur` is the width of an edge in millimetres.
    """
    gaze, light, iris_radius, pupil_radius = vectors[1], vectors[2], tones[4], tones[5]
    ray = _along((0.0, 0.0, 0.0), ray, 1 / math.sqrt(_dot(ray, ray)))
    start = _along(camera, vectors[0], -1.0)
    nearest = _along(start, ray, -_dot(start, ray))
    hit = _along(nearest, ray, -math.sqrt(max(0.0, BALL_RADIUS**2 - _dot(nearest, nearest))))
    facing = max(0.0, _dot(hit, light)) / math.sqrt(_dot(hit, hit))
    tone = tones[0]
    if _dot(ray, gaze) < -0.05:
        on_iris = _along(start, ray, (IRIS_DISTANCE - _dot(start, gaze)) / _dot(ray, gaze))
        radius = math.sqrt(max(0.0, _dot(on_iris, on_iris) - IRIS_DISTANCE**2))
        iris = tones[1] * (1 - 0.45 * _step(radius - iris_radius + 1.0, 1.6))
        iris = _mix(0.03, iris, _step(radius - pupil_radius, blur))
        tone = _mix(iris, tone, _step(radius - iris_radius, blur + 0.3))
    start = _along(camera, vectors[3], -1.0)
    miss = _along(start, ray, -_dot(start, ray))
    highlight = tones[2] * _step(0.6 - math.sqrt(_dot(miss, miss)), blur + 0.3)
    return float(shadow * (tone * _mix(facing, 1.0, tones[3]) + highlight))


@kernel
def expose(picture: Floats, gain: float, noise: float, grain: Floats, starts: Array, image: Bytes) -> None:
    """Simulate a sensor: set image = gain * picture + noise * grain, rounded and clipped to bytes.

    picture: (h, w) brightness
    gain:    grey levels for a unit of brightness
    noise:   grey levels for a unit of `grain`
    grain:   a flat array of noise samples
    starts:  (h,) the index in `grain` from which each row reads
    image:   (h, w) receives the grey levels
    """
    scale, spread = np.float32(gain), np.float32(noise)
    for y in range(image.shape[0]):
        source, specks, row = picture[y], grain[starts[y] :], image[y]
        for x in range(image.shape[1]):
            level = source[x] * scale + specks[x] * spread + np.float32(0.5)
            row[x] = np.int32(min(np.float32(255), max(np.float32(0), level)))
