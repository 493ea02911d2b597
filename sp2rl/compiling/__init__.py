"""Code that is written once and runs either compiled by numba or as Python.

A `Record` bundles arrays with methods, a `jitable` function is a helper, and a `kernel` is a loop
that Python calls. A kernel is compiled for the record classes that it is given.
"""

from sp2rl.compiling import internals  # noqa: F401  (it checks numba before the rest leans on it)
from sp2rl.compiling.kernels import kernel
from sp2rl.compiling.records import Record, copy_into, jitable

__all__ = ["Record", "copy_into", "jitable", "kernel"]
