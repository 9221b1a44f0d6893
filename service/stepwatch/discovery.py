"""Collecting what the modules of a package offer, so that adding one edits no list."""

import pkgutil
from importlib import import_module
from types import ModuleType
from typing import Any


def collect(package: ModuleType, attribute: str) -> list[Any]:
    """Import every module of `package`, in order of name, and return each one's `attribute`."""
    names = sorted(module.name for module in pkgutil.iter_modules(package.__path__))
    return [getattr(import_module(f"{package.__name__}.{name}"), attribute) for name in names]
