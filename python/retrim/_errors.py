"""The exceptions that Retrim raises."""


class RetrimError(Exception):
    """Anything that Retrim refuses or cannot do. The message gives the cause and the cure."""


class InputError(RetrimError, ValueError):
    """A file, a name or a value is wrong. Nothing was recorded."""


class BudgetSpent(RetrimError):
    """The study has no trial left. Raise `Study.budget` to go on."""


class FilesChanged(InputError):
    """A tuned file or a parameter was changed in mid-study. Call `Study.keep_history` or `drop_history`."""
