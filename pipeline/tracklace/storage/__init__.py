"""Parquet tables, local and remote locations, and the cache of unfinished work."""
