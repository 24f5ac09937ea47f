"""The errors that a user can cause and mend."""


class InputError(ValueError):
    """Bad input. The message is one line that names the cause, and commands print it as is."""


class ModelError(InputError):
    """A model file that cannot be used."""
