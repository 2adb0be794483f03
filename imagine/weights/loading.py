"""Loading a checkpoint through transformers or diffusers, quietly and with a clear error."""

import contextlib
from collections.abc import Iterator

from imagine.errors import ImagineError


@contextlib.contextmanager
def loading(name: object, as_kind: str) -> Iterator[None]:
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except ImagineError:
        raise
    # The libraries raise nearly every kind of error for a checkpoint that does not fit them.
    except Exception as error:
        reason = (str(error).strip().splitlines() or [type(error).__name__])[0][:300]
        raise ImagineError(f"'{name}' cannot be loaded as {as_kind}: {reason}") from error
