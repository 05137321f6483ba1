"""Threads, or a Dask cluster behind the same interface."""
