"""Values from JSON, which may be of any type."""

from typing import Any


def as_object(value: object) -> dict[str, Any]:
    """Return a JSON object, or an empty one for any other value."""
    return value if isinstance(value, dict) else {}
