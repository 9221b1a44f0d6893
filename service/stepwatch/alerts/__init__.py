"""From new points to delivered messages: evaluate, group, queue, send."""
