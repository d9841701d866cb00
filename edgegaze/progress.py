"""This module lets long-running work report its progress without knowing how that is displayed."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

Item = TypeVar("Item")


class Progress(Protocol):
    """A progress reporter, which wraps the iterable that the work loops over."""

    def __call__(self, items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
        """Yield `items` unchanged, and report progress as `description`.

        `total` is their number, if known.
        """


def no_progress(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """Return `items` unchanged. This is the `Progress` that shows nothing."""
    return items
