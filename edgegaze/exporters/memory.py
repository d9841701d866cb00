"""This module lays out a tracker's arrays for the C library.

Each array goes either among the library's constants (the ROM) or in the state that the caller allocates (the
block). A plan is a kernel's named tuple of arrays, and its table holds their addresses. A *packed* plan is a
plan together with its table. A *reset* is the library's initialisation of a block from the ROM.
"""

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass
from math import inf
from typing import Any, NamedTuple

import numpy as np

from edgegaze.arrays import Array
from edgegaze.kernels.support.intrinsics import CACHE_LINE
from edgegaze.kernels.support.packing import Packed, entries
from edgegaze.kernels.trackers.library import IN_BLOCK, IN_ROM, NOWHERE, LearnerPlan, LibraryPlan
from edgegaze.personal.model import Model
from edgegaze.personal.multi_tracker import MOST_FACES
from edgegaze.personal.tracker import Tracker
from edgegaze.vision.crowd import crowd_plan

PLAN_OFFSET = CACHE_LINE
"""The offset of the outermost plan's table in the block, in bytes."""
LARGEST_WRITABLE_BYTES = 1024
"""Bytes above which an array that is not all zeros is taken to be constant. Every array that kernels write to
must be this small, or start as zeros. Raising it moves more constants into each state."""


class Memory(NamedTuple):
    """The layout of a library's memory."""

    rom: bytes
    """The constants and the block's initial content, as `kernels.trackers.library.reset` takes them."""
    block_size: int
    """The size of one state in bytes."""
    offsets: dict[int, int]
    """The offset in bytes of each packed plan's table in the block, by the table's address in this process.
    """


@dataclass
class _Region:
    """The memory of one array, which its views share, and where it goes in the library."""

    address: int
    """Where the array lies in this process."""
    content: bytes
    base: int
    """`IN_BLOCK` or `IN_ROM`."""
    offset: int = 0
    """Bytes from the start of the block or the ROM. `_joined` sets it."""

    @property
    def is_blank(self) -> bool:
        """Whether the region is large and all zeros, so that its content need not be stored."""
        return len(self.content) > LARGEST_WRITABLE_BYTES and not any(self.content)

    def holds(self, array: Array) -> bool:
        """Return whether `array` lies wholly within this region."""
        return 0 <= array.ctypes.data - self.address <= len(self.content) - array.nbytes


def fresh_plan(model: Model | None) -> Packed[LibraryPlan]:
    """Return the plan of a library that holds `model`, or none, and has just been reset."""
    tracker, crowd = Tracker(model, directions=True), crowd_plan(MOST_FACES)
    plans, learner = tracker.follower.plans, tracker.learner
    exported = np.frombuffer(learner.saved(), np.uint8).copy()
    learning = Packed(LearnerPlan(learner.packed, plans[0], plans[1], exported))
    return Packed(LibraryPlan._make([learning, *plans, np.zeros(1, np.int64), crowd.plan.detector, crowd]))


def blank_calibration(packed: Packed[LibraryPlan]) -> None:
    """Zero, in place, the arrays of the `packed` plan that hold the calibration samples and their fit.

    `laid_out` then puts them in the block, where the library can change them, and not in the ROM. A reset
    loads their content.
    """
    samples = packed.plan.learner.plan.samples.plan
    for array in (*samples, *samples.correction.plan):
        if isinstance(array, np.ndarray):
            array[...] = 0


def laid_out(packed: Packed[Any]) -> Memory:
    """Return the layout of the `packed` plan's current arrays, with its tables' addresses made offsets."""
    plans = list(dict.fromkeys(_plans(packed)))
    regions = [_Region(plan, plan.table.tobytes(), IN_BLOCK) for plan in plans]
    arrays = [entry for plan in plans for entry in entries(plan.plan) if isinstance(entry, np.ndarray)]
    for array in sorted(arrays, key=lambda array: array.nbytes, reverse=True):
        if not any(region.holds(array) for region in regions):
            is_constant = array.nbytes > LARGEST_WRITABLE_BYTES and any(array.tobytes())
            regions.append(_Region(array.ctypes.data, array.tobytes(), IN_ROM if is_constant else IN_BLOCK))

    writable = [region for region in regions if region.base == IN_BLOCK]
    given = _joined([region for region in writable if not region.is_blank], bytes(PLAN_OFFSET))
    block_size = len(_joined([region for region in writable if region.is_blank], given))
    # The ROM begins with 64-bit words: the block's size in words, the number of words that have initial
    # values, those values, and for each the base address that a reset adds to it.
    head = np.r_[
        block_size // 8, len(given) // 8, np.frombuffer(given, np.int64), [NOWHERE] * (len(given) // 8)
    ]
    rom = _joined([region for region in regions if region.base == IN_ROM], head.tobytes())

    # Each address in a table is replaced by an offset and its base, in place in `head`.
    words, bases = head[2:].reshape(2, -1)
    for plan, table in zip(plans, regions, strict=False):
        for at, entry in enumerate(entries(plan.plan), table.offset // 8):
            if isinstance(entry, Packed | np.ndarray):
                array = entry.table if isinstance(entry, Packed) else entry
                region = next(region for region in regions if region.holds(array))
                words[at], bases[at] = region.offset + array.ctypes.data - region.address, region.base
    return Memory(
        head.tobytes() + rom[head.nbytes :],
        block_size,
        {table.address: table.offset for table in regions[: len(plans)]},
    )


def differences_at(address: int, packed: Packed[Any]) -> Iterator[float]:
    """Yield the relative difference of each array of `packed` that differs from its copy in a library.

    `address` is that of the library's table for this plan. The difference is infinite for an array that is
    not of floats.
    """

    def copy(address: int, array: Array) -> Array:
        """Return the memory at `address` as a flat array with the size and type of `array`."""
        return np.frombuffer(ctypes.string_at(address, array.nbytes), array.dtype)

    for word, entry in zip(copy(address, packed.table).tolist(), entries(packed.plan), strict=True):
        if isinstance(entry, Packed):
            yield from differences_at(word, entry)
        elif isinstance(entry, np.ndarray) and (theirs := copy(word, entry)).tobytes() != entry.tobytes():
            ours = entry.ravel()
            yield abs(theirs - ours).max() / max(abs(ours).max(), 1) if ours.dtype.kind == "f" else inf


def _plans(packed: Packed[Any]) -> Iterator[Packed[Any]]:
    """Yield a packed plan, and all that are nested in it."""
    yield packed
    for entry in entries(packed.plan):
        if isinstance(entry, Packed):
            yield from _plans(entry)


def _joined(regions: list[_Region], start: bytes) -> bytes:
    """Return `start` followed by the regions, each aligned to a cache line, and set their offsets."""
    whole = bytearray(start) + bytes(-len(start) % CACHE_LINE)
    for region in regions:
        region.offset = len(whole)
        whole += region.content + bytes(-len(region.content) % CACHE_LINE)
    return bytes(whole)
