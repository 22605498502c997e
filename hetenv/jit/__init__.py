"""All that touches numba's internals: decorators, pinned arguments, the thread pool, prefetching and scalar maths."""
