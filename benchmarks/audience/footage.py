"""Write videos as a surveillance recorder does, and cut one into segments without encoding it again."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from itertools import chain, groupby
from pathlib import Path

import av

from edgegaze.arrays import Bytes


def record(
    path: Path,
    images: Iterable[Bytes],
    rate: int,
    key_seconds: float = 2,
    times: Sequence[float] = (),
    **tags: str,
) -> Path:
    """Write grey `images` to `path` as H.264 with reordered pictures, and return the path.

    There are `rate` frames a second, and a key frame every `key_seconds`. `times` gives each image's time in
    seconds, and may leave gaps. `tags` become the container's metadata.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    pictures = (av.VideoFrame.from_ndarray(image, "gray") for image in images)
    first = next(pictures)
    options = {
        "preset": "superfast",
        "threads": "1",
        "g": str(round(rate * key_seconds)),
        "sc_threshold": "0",
    }
    with av.open(str(path), "w", options={"movflags": "use_metadata_tags"} if tags else {}) as container:
        container.metadata.update(tags)
        stream = container.add_stream("libx264", rate, options, width=first.width, height=first.height)
        for number, picture in enumerate(chain([first], pictures)):
            picture.pts = round(times[number] * rate) if times else number
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return path


def named(start: float, layout: str = "door_%Y%m%d_%H%M%S.mp4") -> str:
    """Return the file name of a segment that begins at the Unix time `start`, in UTC."""
    return datetime.fromtimestamp(start, UTC).strftime(layout)


def cut(
    whole: Path, folder: Path, start: float, seconds: float, layout: str = "door_%Y%m%d_%H%M%S.mp4"
) -> list[Path]:
    """Cut the video `whole`, which begins at the Unix time `start`, into `folder`, and return the paths.

    Each piece begins with the first key frame from a multiple of `seconds` on, and is named in UTC.
    """
    paths = []
    with av.open(str(whole)) as source:
        stream, key_time = source.streams.video[0], 0.0

        def piece_of(packet: av.Packet) -> int:
            """Return the number of the piece that holds `packet`, going by the latest key frame."""
            nonlocal key_time
            key_time = float(packet.pts * packet.time_base) if packet.is_keyframe else key_time
            return int(key_time // seconds)

        for _, packets in groupby((packet for packet in source.demux(stream) if packet.size), piece_of):
            paths.append(folder / named(start + key_time, layout))
            paths[-1].parent.mkdir(parents=True, exist_ok=True)
            with av.open(str(paths[-1]), "w") as piece:
                copy, origin = piece.add_stream_from_template(stream), None
                for packet in packets:
                    origin = packet.pts if origin is None else origin
                    packet.pts, packet.dts, packet.stream = packet.pts - origin, packet.dts - origin, copy
                    piece.mux(packet)
    return paths
