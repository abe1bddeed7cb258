"""The one exception that users see."""


class UserError(Exception):
    """A mistake that the user can put right. Shown as one line, with exit status 2."""
