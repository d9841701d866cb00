"""When an output takes the place of an earlier file."""

from contextlib import ExitStack, suppress

from edgegaze.files import PathLike, replacing


class Replacement:
    """`replacing`, for writers that decide later. A file open at `scratch` stays open across `commit`.

    Whichever of `commit` and `discard` is called first counts.
    """

    def __init__(self, path: PathLike) -> None:
        self._pending = ExitStack()
        self.scratch = self._pending.enter_context(replacing(path))

    def commit(self) -> None:
        self._pending.close()

    def discard(self) -> None:
        with suppress(_Discard), self._pending:
            raise _Discard


class _Discard(Exception):
    pass
