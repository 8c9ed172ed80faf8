"""Apart from `jit`, so that a process can print the notice without importing numba."""

COMPILATION_NOTICE = "compiling numerical loops; later runs read them from disk"
