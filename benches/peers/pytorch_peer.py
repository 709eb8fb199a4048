"""The PyTorch peer. Its data, timing and protocol match ../support/{data,timing,program}.rs."""

import functools
import sys
import time

try:
    import torch
except ImportError:
    torch = None

DEVICE = "cuda"
POOL_LEN = 1 << 30
SEED_X, SEED_B = 0, 2 << 32
BINS = 256


def signed(bits):
    return bits - (1 << 64)


def values(first, count):
    """PyTorch has no unsigned 64-bit arithmetic, so the shifts mask off the sign's copies."""
    z = torch.arange(first + 1, first + 1 + count, dtype=torch.int64, device=DEVICE) * signed(0x9E3779B97F4A7C15)
    for _ in range(2):
        z = (z ^ ((z >> 32) & 0xFFFFFFFF)) * signed(0xD6E8FEB86659FD93)
    return ((z >> 40) & 0xFFFFFF).clamp(min=1).float() / 16777216


@functools.cache
def pool(seed):
    piece = POOL_LEN // 16
    return torch.cat([values(seed + first, piece) for first in range(0, POOL_LEN, piece)])


def checksum(x):
    return [(x.double() * (1 + torch.arange(len(x), device=DEVICE) % 251)).sum().item()]


def binned_sum(n):
    x, keys = pool(SEED_X).view(-1, n), (pool(SEED_B) * BINS).long().view(-1, n)
    bins = torch.zeros(BINS, device=DEVICE)
    return lambda k: bins.zero_().index_add_(0, keys[k % len(x)], x[k % len(x)]).cpu(), torch.Tensor.tolist


def line_sums(name, n):
    lines, _, shape = name.split("_")
    columns = {"square": 1 << (n.bit_length() - 1) // 2, "tall": 64, "wide": n // 64}[shape]
    x, dim = pool(SEED_X).view(-1, n // columns, columns), {"column": 0, "row": 1}[lines]
    windows = [x[k] for k in range(min(len(x), 4096))]

    def run(k):
        sums = windows[k % len(windows)].sum(dim)
        torch.cuda.synchronize()
        return sums

    return run, checksum


@functools.lru_cache(maxsize=1)
def prepare(name, n):
    """Gives the timed function of a window's number, and one that turns what it returns into numbers to check."""
    deterministic = name == "binned_sum_256"
    torch.use_deterministic_algorithms(deterministic)
    case = binned_sum(n) if deterministic else line_sums(name, n)
    torch.cuda.synchronize()
    return case


def measure(run, budget):
    start, window, times = time.perf_counter_ns(), 1, []
    run(window)
    while time.perf_counter_ns() - start < budget / 4:
        window += 1
        run(window)
    while True:
        window += 1
        before = time.perf_counter_ns()
        last = before - start > budget * (1 if len(times) >= 2 else 10)
        output = run(0 if last else window)
        times.append(time.perf_counter_ns() - before)
        if last:
            return sorted(times)[len(times) // 2], output


def answer(request):
    if torch is None or not torch.cuda.is_available():
        return f"missing {sys.executable} has no PyTorch that can use the GPU"
    _, name, n, budget = request.split()
    run, result = prepare(name, int(n))
    ns, output = measure(run, int(budget))
    return " ".join(["ok", str(ns), *map(repr, result(output))])


def main():
    if torch is not None and hasattr(torch.utils, "deterministic"):
        # Deterministic mode would otherwise also fill every temporary.
        torch.utils.deterministic.fill_uninitialized_memory = False
    for request in sys.stdin:
        try:
            print(answer(request), flush=True)
        except Exception as cause:
            print("error", " ".join(repr(cause).split()), flush=True)


if __name__ == "__main__":
    main()
