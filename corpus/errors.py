"""The one exception that users are meant to see."""


class SidelightError(Exception):
    """A mistake that the user can mend. The message names the place and the remedy."""
