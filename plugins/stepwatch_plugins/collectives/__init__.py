"""Traces of collective operations."""
