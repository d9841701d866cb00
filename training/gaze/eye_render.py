"""This module draws an eye region: a textured mesh, a ray-traced eyeball, lashes, and soft shadows.

The view is orthographic. Points are in pixels of the picture, with x right, y down and z toward the camera.
"""

import numpy as np
from numba import njit

from edgegaze.arrays import Array, Floats
from training.gaze.eye_shape import BALL, TEXTURE

CORNEA = 7.8
"""The cornea's radius of curvature in millimetres. Raising it flattens the cornea."""
REFRACTION = 1.376
"""The cornea's refractive index. Raising it displaces the iris more in a side view."""
IRIS_IN_TEXTURE = 0.14
"""The iris's radius as a share of the eyeball texture's side. The textures fix it."""
FAR = -1e4
"""The depth of a pixel that no triangle covers."""
compiled = njit(cache=True, fastmath=True, error_model="numpy")


@compiled
def _texel(texture: Floats, x: float, y: float) -> float:
    """Return `texture` at pixel `x`, `y` by bilinear interpolation, with no bounds check."""
    column, row = int(x), int(y)
    upper = texture[row, column] + (x - column) * (texture[row, column + 1] - texture[row, column])
    lower = texture[row + 1, column] + (x - column) * (
        texture[row + 1, column + 1] - texture[row + 1, column]
    )
    return upper + (y - row) * (lower - upper)


@compiled
def rasterise(points: Array, triangles: Array, depth: Floats, owners: Array, shares: Floats) -> None:
    """Find the nearest triangle at each pixel with a z-buffer, updating the last three arrays in place.

    points, triangles: the vertices (V, 3), and each triangle's vertex indices (T, 3)
    depth: (h, w), the nearest z so far; start it at `FAR`
    owners: (h, w), that triangle's index
    shares: (h, w, 2), the barycentric weights of its second and third corners
    """
    for index in range(len(triangles)):
        a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
        x0, y0 = points[a, 0], points[a, 1]
        x1, y1, x2, y2 = points[b, 0] - x0, points[b, 1] - y0, points[c, 0] - x0, points[c, 1] - y0
        area = x1 * y2 - x2 * y1
        if abs(area) < 1e-6:
            continue
        top, bottom = max(int(y0 + min(0, y1, y2)), 0), min(int(y0 + max(0, y1, y2)) + 1, depth.shape[0])
        left, right = max(int(x0 + min(0, x1, x2)), 0), min(int(x0 + max(0, x1, x2)) + 1, depth.shape[1])
        scale = 1 / area
        for y in range(top, bottom):
            for x in range(left, right):
                u, v = ((x - x0) * y2 - (y - y0) * x2) * scale, ((y - y0) * x1 - (x - x0) * y1) * scale
                if u >= 0 and v >= 0 and u + v <= 1:
                    z = (1 - u - v) * points[a, 2] + u * points[b, 2] + v * points[c, 2]
                    if z > depth[y, x]:
                        depth[y, x], owners[y, x], shares[y, x, 0], shares[y, x, 1] = z, index, u, v


@compiled
def vertex_normals(points: Array, triangles: Array) -> Array:
    """Return area-weighted unit normals (V, 3) of a mesh of `points` (V, 3) and `triangles` (T, 3)."""
    normals = np.zeros_like(points)
    for index in range(len(triangles)):
        a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
        for k in range(3):
            i, j = (k + 1) % 3, (k + 2) % 3
            part = (points[b, i] - points[a, i]) * (points[c, j] - points[a, j])
            part -= (points[b, j] - points[a, j]) * (points[c, i] - points[a, i])
            normals[a, k] += part
            normals[b, k] += part
            normals[c, k] += part
    return normals / (np.sqrt((normals**2).sum(axis=1)).reshape(-1, 1) + 1e-9)


@compiled
def _light(
    place: tuple[float, float, float], normal: tuple[float, float, float], lamps: Array, depth: Floats
) -> tuple[float, float]:
    """Return the diffuse and the specular light at a point `place` whose unit normal is `normal`.

    A lamp is dimmed wherever the map `depth` rises above the line from the point to it.
    """
    diffuse = gloss = 0.0
    for lamp in range(len(lamps)):
        x, y, z, power = lamps[lamp, 0], lamps[lamp, 1], lamps[lamp, 2], lamps[lamp, 3]
        facing = normal[0] * x + normal[1] * y + normal[2] * z
        if facing > -0.2:
            blocked = -1.0
            for step in (2.5, 5.0, 9.0, 16.0, 27.0, 45.0):
                column, row = int(place[0] + step * x + 0.5), int(place[1] + step * y + 0.5)
                if 0 <= row < depth.shape[0] and 0 <= column < depth.shape[1]:
                    blocked = max(blocked, (depth[row, column] - place[2] - 0.7) / step - z)
            power *= min(max(0.5 - 1.5 * blocked, 0.12), 1)
            diffuse += power * (facing + 0.2)
            gloss += power * (max(facing + normal[2], 0) ** 2 / (2 + 2 * z)) ** 12
    return diffuse, gloss


@compiled
def _ball_pixel(x: float, y: float, axes: Array, iris: float, eyeball: Floats) -> tuple[float, ...]:
    """Return the eyeball's reflectance, and its surface normal's x, y and z, at one pixel.

    `x` and `y` are millimetres from the ball's centre. A ray that meets the cornea is refracted onto the
    iris. `iris` is the iris's radius in millimetres; `axes` and `eyeball` are as in `draw_region`.
    """
    limbus = np.sqrt(BALL**2 - iris**2)
    offset = limbus - np.sqrt(CORNEA**2 - iris**2)
    gx, gy, gz = axes[0, 2], axes[1, 2], axes[2, 2]
    z = np.sqrt(max(BALL**2 - x * x - y * y, 0))
    nx, ny, nz = x / BALL, y / BALL, z / BALL
    cx, cy = (x - offset * gx) / CORNEA, (y - offset * gy) / CORNEA
    cz = np.sqrt(max(1 - cx * cx - cy * cy, 0))
    front = offset * gz + CORNEA * cz
    height = x * gx + y * gy + front * gz - limbus
    through_cornea = cz > 0 and height > 0
    if through_cornea:
        nx, ny, nz = cx, cy, cz
        bend = nz / REFRACTION - np.sqrt(1 - (1 - nz * nz) / REFRACTION**2)
        rx, ry, rz = bend * nx, bend * ny, bend * nz - 1 / REFRACTION
        travel = (height + 0.5) / max(-(rx * gx + ry * gy + rz * gz), 0.1)
        x, y, z = x + travel * rx, y + travel * ry, front + travel * rz
    u, v = x * axes[0, 0] + y * axes[1, 0] + z * axes[2, 0], x * axes[0, 1] + y * axes[1, 1] + z * axes[2, 1]
    scale = IRIS_IN_TEXTURE / iris
    if through_cornea:
        scale *= min(1, iris / max(np.hypot(u, v), 1e-6))
    tone = _texel(eyeball, (TEXTURE - 1) * (0.5 + scale * u), (TEXTURE - 1) * (0.5 + scale * v))
    return tone, nx, ny, nz


@compiled
def draw_region(
    points: Array,
    triangles: Array,
    places: Floats,
    tints: Array,
    skin: Floats,
    ball: tuple[float, float, float, float],
    axes: Array,
    eyeball: Floats,
    lamps: Array,
    glints: Array,
    shine: float,
    picture: Floats,
) -> tuple[Floats, Floats]:
    """Draw the skin and the eyeball over `picture` (h, w), in linear light.

    points, triangles: the skin's mesh, (V, 3) and (T, 3)
    places: (V, 2), each vertex's x and y in the texture `skin`, in its pixels
    tints: (V,), a factor on each vertex's diffuse light
    ball: the eyeball centre's x and y, the pixels per millimetre, and the iris's radius in millimetres
    axes: (3, 3), the eyeball's axes as columns; the last is the optical axis
    eyeball: the eyeball's reflectance texture
    lamps: (N, 4), each lamp's direction and power
    glints: (N, 5), bright boxes that the eye mirrors: the x and y of their direction, their half width and
        half height, and their brightness
    shine: the strength of the skin's specular light

    Returns the mesh's depth (h, w), and a mask (h, w) that is 1 where the eyeball shows.
    """
    depth = np.full(picture.shape, FAR, np.float32)
    owners, shares = np.full(picture.shape, -1, np.int32), np.empty((*picture.shape, 2), np.float32)
    rasterise(points, triangles, depth, owners, shares)
    normals, lit = vertex_normals(points, triangles), np.empty((len(points), 4))
    outward = np.sign(normals[:, 2].sum())
    for i in range(len(points)):
        normal = outward * normals[i, 0], outward * normals[i, 1], outward * normals[i, 2]
        diffuse, gloss = _light((points[i, 0], points[i, 1], points[i, 2]), normal, lamps, depth)
        lit[i, 0], lit[i, 1], lit[i, 2], lit[i, 3] = (
            diffuse * tints[i],
            shine * gloss,
            places[i, 0],
            places[i, 1],
        )

    centre_x, centre_y, density, iris = ball
    mixed, opening = np.empty(4), np.zeros(picture.shape, np.float32)
    for row in range(picture.shape[0]):
        for column in range(picture.shape[1]):
            x, y = (column - centre_x) / density, (row - centre_y) / density
            inside = BALL**2 - x * x - y * y
            if inside > 0 and np.sqrt(inside) * density - 0.6 > depth[row, column]:
                z = np.sqrt(inside)
                tone, nx, ny, nz = _ball_pixel(x, y, axes, iris, eyeball)
                place = float(column), float(row), z * density
                value = tone * _light(place, (x / BALL, y / BALL, z / BALL), lamps, depth)[0]
                for k in range(len(glints)):
                    across = glints[k, 2] - abs(2 * nz * nx - glints[k, 0])
                    down = glints[k, 3] - abs(2 * nz * ny - glints[k, 1])
                    if nz > 0.7:
                        value += glints[k, 4] * min(max(0.5 + 10 * min(across, down), 0), 1)
                picture[row, column], opening[row, column] = value, 1
            elif owners[row, column] >= 0:
                index, u, v = owners[row, column], shares[row, column, 0], shares[row, column, 1]
                a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
                for k in range(4):
                    mixed[k] = (1 - u - v) * lit[a, k] + u * lit[b, k] + v * lit[c, k]
                picture[row, column] = mixed[0] * _texel(skin, mixed[2], mixed[3]) + mixed[1]
    return depth, opening


@compiled
def draw_lashes(hairs: Array, darkness: float, depth: Floats, picture: Floats) -> None:
    """Darken `picture` in place along the polylines `hairs` (N, points, 3), unless `depth` hides them.

    `darkness` is the share of light taken at a hair's root. It fades toward the tip.
    """
    for hair in hairs:
        for part in range(len(hair) - 1):
            start, step = hair[part], hair[part + 1] - hair[part]
            length = np.hypot(step[0], step[1])
            count = int(length) + 1
            for k in range(count):
                t = (k + 0.5) / count
                column, row = int(start[0] + t * step[0] + 0.5), int(start[1] + t * step[1] + 0.5)
                within = 0 <= row < depth.shape[0] and 0 <= column < depth.shape[1]
                if within and start[2] + t * step[2] > depth[row, column] - 1.5:
                    picture[row, column] *= 1 - darkness * (1 - (part + t) / len(hair))
