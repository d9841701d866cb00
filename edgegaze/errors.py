"""Every failure that a user can mend. The message is one line: what, why, and the cure."""


class EdgegazeError(Exception):
    """The base of all errors that edgegaze raises on purpose."""


class InputError(EdgegazeError, ValueError):
    """An argument, image, table or setting that cannot be used."""


class CalibrationError(EdgegazeError):
    """Samples from which no trustworthy model can be fitted."""


class NoFaceError(CalibrationError):
    """Too few of a calibration's pictures show the face."""


class EyesDoNotFollowError(CalibrationError):
    """The eyes in a calibration's pictures do not follow its targets."""


class OutOfMemoryError(CalibrationError):
    """A calibration needs more memory than the machine has free."""


class ModelError(EdgegazeError):
    """A model file that is missing, damaged, too new or of the wrong kind."""


class SourceError(EdgegazeError):
    """A folder, video, stream or camera that gives no frames."""


class OutputError(EdgegazeError):
    """A file, database or connection that cannot be written."""


class SetupError(EdgegazeError):
    """Something that is not installed."""
