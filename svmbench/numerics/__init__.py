"""Numerical infrastructure independent of SVMs: arrays, JIT set-up, SIMD, threads and compensated sums."""
