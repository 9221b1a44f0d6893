"""The commands. Each module has a Typer app, `commands`."""
