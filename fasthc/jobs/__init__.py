"""Spread numbered tasks over threads and MPI ranks, with one seed, progress and checkpoints."""
