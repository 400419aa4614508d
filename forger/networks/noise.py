"""The noise of noisy layers: a hash of a seed and a position picks one of 4,096 quantiles of sign(z) sqrt(|z|).

TensorFlow's own normal numbers would take longer than the rest of an update.
"""

import zlib
from statistics import NormalDist

import numpy as np

_BITS = 12
_NORMAL = np.array([NormalDist().inv_cdf((rank + 0.5) / 2**_BITS) for rank in range(2**_BITS)])
VALUES = (np.sign(_NORMAL) * np.sqrt(np.abs(_NORMAL))).astype(np.float32)
SHIFT = 32 - _BITS
MIXERS = (0x85EBCA6B, 0xC2B2AE35)  # MurmurHash3's


def salt_of(layer: str) -> list[int]:
    """Each layer takes its seed by an exclusive or with this, so that no two share their noise."""
    return [0, zlib.crc32(layer.encode()) >> 1]
