"""Bringing an existing history in: sources become a plan of uploads, which is then sent."""
