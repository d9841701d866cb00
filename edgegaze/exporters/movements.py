"""This module loads the files of `track --bids` into pymovements, with their screen, rate and units.

A *run* is BIDS's word for one recording, and a *sidecar* is the JSON file that describes one of its tables.
"""

import json
import zlib
from pathlib import Path
from typing import Any

from edgegaze.errors import InputError
from edgegaze.extras import require
from edgegaze.files import PathLike

_SAMPLES = "_recording-eye1_physio.tsv.gz"


def load_gaze(path: PathLike) -> Any:
    """Return a run's samples as a `pymovements.Gaze`, in pixels and milliseconds.

    `path` is the run's `_physio.tsv.gz` file. Raises an `InputError` if it is missing, or if a JSON sidecar
    cannot be read.
    """
    run = _run_of(path)
    import pymovements

    recording = _sidecar(f"{run}_recording-eye1_physio.json")
    screen = _sidecar(f"{run}_events.json")["StimulusPresentation"]
    centimetres = [100 * metres for metres in (*screen["ScreenSize"], screen["ScreenDistance"])]
    return pymovements.Gaze(
        _table(f"{run}{_SAMPLES}", recording["Columns"]),
        pymovements.Experiment(
            *screen["ScreenResolution"], *centimetres, "upper left", recording["SamplingFrequency"]
        ),
        time_column="timestamp",
        time_unit=recording["timestamp"]["Units"],
        pixel_columns=["x_coordinate", "y_coordinate"],
    )


def load_events(path: PathLike) -> Any:
    """Return the fixations, blinks and dwells that edgegaze found in a run, as `pymovements.Events`.

    `path` and the errors are as in `load_gaze`. A run without a file of events gives an empty result.
    """
    stem = f"{_run_of(path)}_recording-eye1_physioevents"
    import polars
    import pymovements

    if not Path(f"{stem}.tsv.gz").exists():
        return pymovements.Events()
    table = _table(f"{stem}.tsv.gz", _sidecar(f"{stem}.json")["Columns"]).sort("onset")
    offset = polars.col("onset") + (1000 * polars.col("duration")).round()
    names = {"trial_type": "name", "x_coordinate": "location_x", "y_coordinate": "location_y"}
    return pymovements.Events(table.with_columns(offset=offset).drop("duration").rename(names))


def _run_of(path: PathLike) -> str:
    """Return the prefix that a run's files share, after checking the extra and the file of samples."""
    require("analysis", "reading BIDS files")
    if not str(path).endswith(_SAMPLES) or not Path(path).is_file():
        raise InputError(f"{path}: no such recording: name a file that ends in {_SAMPLES}")
    return str(path).removesuffix(_SAMPLES)


def _sidecar(path: str) -> Any:
    """Return the content of a JSON sidecar. Raises an `InputError` if it cannot be read."""
    try:
        return json.loads(Path(path).read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot read the sidecar: {getattr(error, 'strerror', error)}") from error


def _table(path: str, columns: list[str]) -> Any:
    """Return a gzipped TSV file without a header as a Polars table with these `columns`."""
    import polars

    kinds = {"timestamp": polars.Int64, "trial_type": polars.String, "region": polars.String}
    schema = {name: kinds.get(name, polars.Float64) for name in columns}
    # The file of a run that was killed lacks gzip's trailer. Unlike the gzip module, zlib reads it anyway.
    text = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(Path(path).read_bytes())
    return polars.read_csv(text, separator="\t", has_header=False, schema=schema, null_values="n/a")
