"""Every failure that a user can mend. The message is one line: what, why, and the cure."""


class EdgegazeError(Exception):
    """The base of all errors that edgegaze raises on purpose."""


class InputError(EdgegazeError, ValueError):
    """An argument, image, table or setting that cannot be used."""


class CalibrationError(EdgegazeError):
    """Samples from which no trustworthy model can be fitted."""


class ModelError(EdgegazeError):
    """A model file that is missing, damaged, too new or of the wrong kind."""


class SourceError(EdgegazeError):
    """A folder, video, stream or camera that gives no frames."""


class OutputError(EdgegazeError):
    """A file, database or connection that cannot be written."""


class SetupError(EdgegazeError):
    """Something that is not installed."""
