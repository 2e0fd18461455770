"""Arithmetic on arrays and scalars: plain Python, compiled by Numba or by Cython.

Installed as ``fasthc.kernels``, and private to it. Use relative imports only.
docs/contributing.md lists the subset of Python that both compilers take.
"""
