"""This module defines the exceptions for failures that a user can fix.

Each message is one line that says what failed, why, and how to fix it.
"""


class EdgegazeError(Exception):
    """The base of all errors that edgegaze raises on purpose."""


class InputError(EdgegazeError, ValueError):
    """Raised for an argument, image, table or setting that cannot be used."""


class CalibrationError(EdgegazeError):
    """Raised when no trustworthy model can be fitted to the calibration samples."""


class NoFaceError(CalibrationError):
    """Raised when too few of a calibration's pictures show the face."""


class EyesDoNotFollowError(CalibrationError):
    """Raised when the eyes in a calibration's pictures do not follow its targets."""


class OutOfMemoryError(CalibrationError):
    """Raised when a calibration needs more memory than the machine has free."""


class ModelError(EdgegazeError):
    """Raised for a model file that is missing, damaged, too new or of the wrong kind."""


class SourceError(EdgegazeError):
    """Raised when a folder, video, stream or camera gives no frames."""


class OutputError(EdgegazeError):
    """Raised when a file, database or connection cannot be written."""


class SetupError(EdgegazeError):
    """Raised when a package, library or other requirement is not installed."""
