"""This module saves a calibration as bytes for a device to keep, and loads it again.

docs/data.md specifies the format.
"""

import numpy as np

from edgegaze.kernels.correction.gaussian_process import summarise
from edgegaze.kernels.correction.plan import CALIBRATION, estimator_size
from edgegaze.kernels.correction.samples import IS_STILL, STORED_ROWS, SamplePlan
from edgegaze.kernels.support.intrinsics import address_of, bytes_at, variable
from edgegaze.kernels.support.jit import inline, internal, kernel
from edgegaze.kernels.support.packing import Packed, unpack

MAGIC = b"edgegaze"
MAGIC_WORD = int.from_bytes(MAGIC, "little")
VERSION = 1
"""The version of the format. `load` refuses any other."""
CHECKSUM_AT, VERSION_AT, NETWORK_AT, MODEL_AT, COUNT_AT, HEADER_BYTES = range(8, 32, 4)
"""Byte offsets in the header, whose numbers are 32-bit and little-endian. The checksum covers everything that
follows it."""
CALIBRATION_BYTES = CALIBRATION.itemsize
LOADED, DAMAGED, OTHER_VERSION, OTHER_WEIGHTS, OTHER_MODEL = 0, -3, -4, -5, -6
"""The status codes that `load` returns."""


@kernel
def _crc32(address: int, size: int) -> int:
    """Return the CRC-32 of `size` bytes at `address`, as zlib would. The C library cannot import zlib."""
    crc = 0xFFFFFFFF
    for byte in bytes_at(address, (size,)):
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0xEDB88320 * (crc & 1)
    return crc ^ 0xFFFFFFFF


# These go byte by byte, since a caller's buffer need not be aligned.
@inline
def _read(address: int, size: int) -> int:
    """Return the little-endian integer of `size` bytes at `address`."""
    value = 0
    for k in range(size):
        value |= variable(bytes_at(address, (size,))[k]) << 8 * k
    return value


@inline
def _write(address: int, size: int, value: int) -> None:
    """Write `value` at `address`, as a little-endian integer of `size` bytes."""
    for k in range(size):
        bytes_at(address, (size,))[k] = value >> 8 * k & 255


@kernel
def _copy(saved: int, own: int, size: int, is_saving: bool | np.bool_) -> int:
    """Copy `size` bytes between a saved calibration and the plan's memory, and return `saved + size`.

    `saved` and `own` are the two addresses. The bytes go to `saved` if `is_saving`, and otherwise to `own`.
    """
    source, target = (
        bytes_at(own if is_saving else saved, (size,)),
        bytes_at(saved if is_saving else own, (size,)),
    )
    for k in range(size):
        target[k] = source[k]
    return saved + size


@internal
def _copy_all(plan: SamplePlan, count: int, address: int, is_saving: bool | np.bool_) -> None:
    """Copy everything after the header, to the buffer at `address` if `is_saving` and otherwise from it."""
    correction, size = unpack(plan.correction), plan.vectors.shape[1]
    at = _copy(
        address + HEADER_BYTES,
        address_of(correction.calibration),
        variable(CALIBRATION_BYTES),
        is_saving,
    )
    for row in range(STORED_ROWS):
        at = _copy(at, address_of(plan.table[row]), 8 * count, is_saving)
    at = _copy(at, address_of(plan.vectors), 4 * size * count, is_saving)
    at = _copy(at, address_of(correction.mean), 4 * size, is_saving)
    _copy(at, address_of(correction.estimator), 4 * estimator_size(size, count), is_saving)


@inline
def saved_size(size: int, count: int) -> int:
    """Return the size in bytes of a saved calibration with `count` samples of `size` values each."""
    floats = size * (count + 1) + estimator_size(size, count)
    return HEADER_BYTES + CALIBRATION_BYTES + 8 * STORED_ROWS * count + 4 * floats


@kernel
def save(packed: Packed[SamplePlan], address: int, capacity: int) -> int:
    """Write the calibration to the buffer of `capacity` bytes at `address`.

    Returns the calibration's size in bytes. Nothing is written if `address` is 0 or the buffer is too small.
    """
    plan = unpack(packed)
    count = unpack(plan.correction).calibration[0].count
    size = saved_size(plan.vectors.shape[1], count)
    if address != 0 and not 0 <= capacity < size:  # C's largest sizes arrive as negative ones.
        _copy_all(plan, count, address, np.bool_(True))
        _write(address, 8, MAGIC_WORD)
        _write(address + VERSION_AT, 4, VERSION)
        _write(address + NETWORK_AT, 4, plan.network_checksum)
        _write(address + MODEL_AT, 4, plan.model_checksum)
        _write(address + COUNT_AT, 4, count)
        _write(address + CHECKSUM_AT, 4, _crc32(address + VERSION_AT, size - VERSION_AT))
    return size


@kernel
def load(packed: Packed[SamplePlan], address: int, size: int) -> int:
    """Replace the calibration with the one in the `size` bytes at `address`.

    A plan with no pixel model takes any calibration of its network. One with a pixel model (the estimator
    that reads the person's eye crops) takes only calibrations that were saved with that model.

    Returns `LOADED`, or else `DAMAGED`, `OTHER_VERSION`, `OTHER_WEIGHTS` or `OTHER_MODEL`, and then nothing
    has changed.
    """
    plan = unpack(packed)
    if address == 0 or size < HEADER_BYTES or _read(address, 8) != MAGIC_WORD:
        return DAMAGED
    if _read(address + CHECKSUM_AT, 4) != _crc32(address + VERSION_AT, size - VERSION_AT):
        return DAMAGED
    if _read(address + VERSION_AT, 4) != VERSION:
        return OTHER_VERSION
    if _read(address + NETWORK_AT, 4) != plan.network_checksum:
        return OTHER_WEIGHTS
    if plan.model_checksum != 0 and _read(address + MODEL_AT, 4) != plan.model_checksum:
        return OTHER_MODEL
    count = _read(address + COUNT_AT, 4)
    if count >= len(plan.vectors) or size != saved_size(plan.vectors.shape[1], count):
        return DAMAGED
    _copy_all(plan, count, address, np.bool_(False))
    calibration = unpack(plan.correction).calibration[0]
    calibration.count = count
    for i in range(count):
        plan.table[IS_STILL, i] = 1.0
    if calibration.is_fitted:
        summarise(packed)
    return LOADED
