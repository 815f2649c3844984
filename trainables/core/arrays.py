"""Named arrays, the form in which refits and models are stored. They need no pickle."""

from collections.abc import Mapping

import numpy as np

Arrays = dict[str, np.ndarray]


def with_prefix(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def under_prefix(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """Return the arrays that `with_prefix` put under `prefix`, with their own names again."""
    start = f"{prefix}/"
    return {
        name.removeprefix(start): array for name, array in arrays.items() if name.startswith(start)
    }


def by_name(arrays: Mapping[int, np.ndarray]) -> Arrays:
    return {str(number): array for number, array in arrays.items()}


def by_number(arrays: Mapping[str, np.ndarray]) -> dict[int, np.ndarray]:
    """Undo `by_name`, in rising order, since a file keeps no order."""
    return {number: arrays[str(number)] for number in sorted(map(int, arrays))}
