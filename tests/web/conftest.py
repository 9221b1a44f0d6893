import pytest


@pytest.fixture
def show(api, ctx, monkeypatch):
    """Store the run `r`, with a report of each of these plugins."""

    def store(*plugins):
        for plugin in plugins:
            monkeypatch.setitem(ctx.registry.plugins, plugin.format, plugin)
        api.upload({f"{plugin.format}.txt": "some words" for plugin in plugins}, run="r")

    return store
