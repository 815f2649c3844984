"""The problems that a user can fix."""


class StudyError(Exception):
    """The input is bad, or a resource is missing. The message is the whole story."""


class StudyWarning(UserWarning):
    """The input holds something that the user may or may not have meant."""
