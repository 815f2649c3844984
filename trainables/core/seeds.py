"""Every random choice in a study has a seed of its own, made from the study's."""

import zlib


def derive(seed: object, *purpose: object) -> int:
    """Return an independent seed for one use of `seed`."""
    return zlib.crc32(" ".join(map(str, (seed, *purpose))).encode())
