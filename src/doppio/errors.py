"""The one exception that users are meant to see."""


class DoppioError(Exception):
    """A fault that the user can mend. The message gives the place, the cause and the way out."""
