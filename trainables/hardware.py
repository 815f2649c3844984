"""What the machine at hand can do."""

import torch


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def has_bf16(device: str) -> bool:
    """In hardware. Emulated bf16 is about 75 times slower than float32 on an AVX2 processor."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()
