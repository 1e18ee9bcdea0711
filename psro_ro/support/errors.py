"""Errors that are shown to the user as a line or two, without a traceback."""


class PsroError(Exception):
    """A failure whose message says all that the user needs.

    Examples:
        >>> try:
        ...     load_run("nowhere")
        ... except PsroError as error:
        ...     print(error)
        nowhere: is not a run folder
    """


class InputError(PsroError, ValueError):
    """A setting, file or array that cannot be used."""


class LimitError(PsroError):
    """Work past a stated size limit."""


class SolverError(PsroError):
    """No method gave an answer that passed its check."""


class UnknownGame(InputError):
    """OpenSpiel has no game of that name, as when its Python module has not been imported."""


class PluginError(PsroError):
    """A user's own code raised, or broke its contract. Their exception is the cause."""

    trace = ""
    """Its traceback, if it was raised in another process."""
