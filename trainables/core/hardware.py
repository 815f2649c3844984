"""What the machine at hand can do."""

import time
from collections.abc import Callable, Hashable

import torch
from torch import Tensor


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def has_bf16(device: str) -> bool:
    """Only hardware counts: emulated bf16 is about 75 times slower than float32 under AVX2."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def cpu_flops() -> float:
    """Measure the floating-point operations a second, in products of a transformer's size."""
    dtype = torch.bfloat16 if has_bf16("cpu") else torch.float32
    a, b = torch.ones(336, 768, dtype=dtype), torch.ones(768, 3072, dtype=dtype)
    seconds = []
    for _ in range(8):
        start = time.perf_counter()
        torch.mm(a, b)
        seconds.append(time.perf_counter() - start)
    return 2 * a.numel() * b.shape[1] / min(seconds)


class Replayer:
    """On a GPU, a training step is replayed as a CUDA graph, to spare launching each kernel."""

    def __init__(self, device: str) -> None:
        self._device = device
        self._graphs: dict[Hashable, tuple[torch.cuda.CUDAGraph, dict[str, Tensor]]] = {}
        if device == "cuda":
            # No step leaves a result in a graph's own memory, so all graphs can share theirs.
            self._stream, self._pool = torch.cuda.Stream(), torch.cuda.graph_pool_handle()

    def __call__(self, key: Hashable, step: Callable[..., None], inputs: dict[str, Tensor]) -> None:
        """Calls with one `key` must do the same work on `inputs` of the same shapes."""
        if self._device != "cuda":
            step(**inputs)
        elif key in self._graphs:
            graph, fixed = self._graphs[key]
            for name, tensor in inputs.items():
                fixed[name].copy_(tensor, non_blocking=True)
            graph.replay()
        else:
            graph, fixed = torch.cuda.CUDAGraph(), {n: t.cuda() for n, t in inputs.items()}
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                step(**fixed)  # for real, which also warms CUDA up
            torch.cuda.current_stream().wait_stream(self._stream)
            with torch.cuda.graph(graph, self._pool, self._stream):
                step(**fixed)  # recorded, and not done
            self._graphs[key] = graph, fixed
