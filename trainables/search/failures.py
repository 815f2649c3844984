"""Whose failure it is.

A configuration fails when it diverges or raises on its own values. That is a result, so it is
journalled. The machine's failure says nothing of the configuration, so it never is: the worker is
replaced, and the job runs again.
"""

import errno
import re
from collections.abc import Iterator

import torch

# torch raises most of these as a plain RuntimeError, so only their words tell them apart.
NO_MEMORY = re.compile(
    r"out of memory|can't allocate memory|not enough memory|_ALLOC_FAILED|bad_alloc"
)
DEVICE_FAULT = re.compile(r"CUDA (driver )?error|CUBLAS_STATUS_|CUDNN_STATUS_|CUSOLVER_STATUS_")
SYSTEM_ERRORS = ("ENOSPC", "EDQUOT", "EIO", "EROFS", "ESTALE", "EMFILE", "ENFILE")


def reason(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:500]}"


def is_out_of_memory(error: BaseException) -> bool:
    return any(map(_lacks_memory, _with_causes(error)))


def is_machines_failure(error: BaseException) -> bool:
    return is_out_of_memory(error) or any(map(_is_fault, _with_causes(error)))


def _lacks_memory(error: BaseException) -> bool:
    if isinstance(error, MemoryError | torch.OutOfMemoryError):
        return True
    if isinstance(error, OSError):
        return error.errno == errno.ENOMEM
    return isinstance(error, RuntimeError) and bool(NO_MEMORY.search(str(error)))


def _is_fault(error: BaseException) -> bool:
    if isinstance(error, torch.AcceleratorError):
        return True
    if isinstance(error, OSError):
        return errno.errorcode.get(error.errno or 0) in SYSTEM_ERRORS
    return isinstance(error, RuntimeError) and bool(DEVICE_FAULT.search(str(error)))


def _with_causes(error: BaseException | None) -> Iterator[BaseException]:
    """A library may raise its own error from the machine's, or while it cleans up after it."""
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__
