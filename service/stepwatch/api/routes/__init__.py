"""The routes. Each module has a `router`, whose paths are below `/api/v1`."""
