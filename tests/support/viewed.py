"""A plugin whose view is whatever a test gives it."""

from stepwatch.sdk import Measurement, Plugin, Report


def plugin_with(view, format="viewed"):
    """It reads files that are named after it."""
    return Plugin(
        format=format,
        recognise=lambda files: [file for file in files if file.basename.startswith(format)],
        parse=lambda upload: Report(
            measurements=[Measurement(metric="size", value=upload.files[0].size_bytes)],
            detail={"text": upload.files[0].text()},
        ),
        view=view,
    )
