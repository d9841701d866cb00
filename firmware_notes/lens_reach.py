"""Prints the table of distances in placement.md: python firmware_notes/lens_reach.py"""

EYE_SPACING_METRES = 0.063
PIXELS_BETWEEN_EYES = {"best gaze": 60, "gaze": 26, "head direction": 12}
# Focal length in mm, sensor columns, and pixel pitch in micrometres.
LENSES = {
    "Module 1": (3.60, 2592, 1.4),
    "Module 2": (3.04, 3280, 1.12),
    "Module 3": (4.74, 4608, 1.4),
    "Module 3 Wide": (2.75, 4608, 1.4),
    "HQ, 6 mm": (6.0, 4056, 1.55),
    "HQ, 16 mm": (16.0, 4056, 1.55),
    "Global Shutter, 6 mm": (6.0, 1456, 3.45),
    "Global Shutter, 16 mm": (16.0, 1456, 3.45),
}
FRAME_WIDTHS = (640, 1280, 1920)


def reach(focal_mm: float, sensor_mm: float, frame_width: int, pixels: int) -> float:
    """Metres at which a frontal face has this many pixels between its eyes."""
    return frame_width * focal_mm / sensor_mm * EYE_SPACING_METRES / pixels


def table() -> str:
    rows = [["Camera", *(f"{width} px wide" for width in FRAME_WIDTHS)]]
    rows.append(["---"] * len(rows[0]))
    for name, (focal_mm, columns, pitch) in LENSES.items():
        sensor_mm = columns * pitch / 1000
        rows.append([name])
        for width in FRAME_WIDTHS:
            metres = [reach(focal_mm, sensor_mm, width, pixels) for pixels in PIXELS_BETWEEN_EYES.values()]
            rows[-1].append("/".join(f"{value:.1f}" for value in metres) if width <= columns else "none")
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


if __name__ == "__main__":
    print(table())
