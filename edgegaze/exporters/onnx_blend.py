"""`kernels.rays` and `kernels.blend` as ONNX operators: from the network's reading to a person's point."""

import numpy as np

from edgegaze.exporters.graph import Tensor
from edgegaze.exporters.onnx_network import Gazing, Readings
from edgegaze.exporters.onnx_pixels import PixelAnswer, kernel_point
from edgegaze.kernels import blend
from edgegaze.kernels.blend import RayPlan
from edgegaze.kernels.rays import EYE_DISTANCE, FOCAL_LENGTH, LEAST_APPROACH


def sighting(found: Readings, gazing: Gazing, size: Tensor, field: Tensor) -> Tensor:
    graph, focal = size.graph, FOCAL_LENGTH * field
    place, distance = (
        (found.places.mean(0).reshape(2) + 0.5 - size / 2) / focal,
        EYE_DISTANCE * focal / gazing.size,
    )
    across, down, line = place[0], place[1], graph.join(place, 1)
    flat, length = graph.join(across, 1).length(), line.length()
    right, up = (
        graph.join(1, 0, -across) / flat,
        graph.join(across * down, -flat * flat, down) / (flat * length),
    )
    rays = gazing.rays @ graph.join(right, up, -line / length).reshape(3, 3)
    hits = place + rays.take([0, 1], 1) / graph("Max", -rays.take([2], 1), LEAST_APPROACH)
    eyes = graph("Concat", hits, np.ones((2, 1)), found.features, axis=1) * (gazing.shares * distance)
    return graph.join(place, graph("Log", distance), gazing.head, eyes)


def blended(plan: RayPlan, seen: Tensor, gazing: Gazing, pixels: PixelAnswer) -> tuple[Tensor, Tensor]:
    """The point (2,) and its expected error, from a `sighting` and the pixels' answer."""
    graph, (point, likeness) = seen.graph, kernel_point(plan.correction, seen)
    stranger = min(blend.STRANGE_MISMATCHES * plan.usual_mismatch, blend.STRANGE_MISMATCH)
    strangeness = ((1 - plan.usual_mismatch - pixels.correlation) / stranger).clamp(0, 1)
    square = (plan.usual / plan.usual_sigma * gazing.sigma) ** 2 + (plan.strange * strangeness) ** 2
    error, other = (square + plan.elsewhere**2 * (1 - likeness)) ** 0.5, plan.pixel_doubt * pixels.error
    share, apart = 1 / (1 + (other / error) ** blend.SHARPNESS), pixels.point - point
    error = (((1 - share) * error + share * other) ** 2 + share * (1 - share) * apart.length() ** 2) ** 0.5

    turn = graph("Relu", (gazing.head[[0, 1]] - plan.usual_head).length() - blend.SLIGHT_TURN)
    allowance = blend.LOSS_PER_TURN * turn + max(blend.KIN + plan.usual_mismatch - blend.OTHER_LIGHT, 0.0)
    kin = ((pixels.correlation + allowance - blend.FOREIGN) / (blend.KIN - blend.FOREIGN)).clamp(0, 1)
    return point + share * apart, error + (1 - kin) * graph("Relu", blend.FOREIGN_ERROR * plan.guess - error)
