"""Plugins' views: their blocks as HTML, a page or a branch at a time."""
