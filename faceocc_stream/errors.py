"""The errors that a user can act on. Each message is one line that names the cause."""


class FaceoccError(Exception):
    """Bad input, a bad setting or a missing resource. The command line prints it without a traceback."""


class RecogniserUnavailable(FaceoccError):
    """No recogniser answered in time. The pipeline keeps the track and offers a look again later."""
