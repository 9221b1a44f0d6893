"""`stepwatch check`: the gate."""

from typing import Annotated, Any

import typer

from stepwatch.cli.options import ProjectOption, UrlOption, connect
from stepwatch.cli.output import JsonFlag, print_json, print_table, say, warn
from stepwatch.errors import StepwatchError

commands = typer.Typer()

EXIT_CODES = {"pass": 0, "fail": 1, "inconclusive": 3}
SERVICE_ERROR = 4


@commands.command()
def check(
    run: Annotated[str, typer.Option(metavar="KEY", help="The run to judge.")],
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print a short pull-request comment.")
    ] = False,
    url: UrlOption = None,
    project: ProjectOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Judge a run against the main branch. Exits 0 pass, 1 fail, 3 inconclusive, 4 error."""
    try:
        gate = connect(url, project).gate(run)
        if gate.get("verdict") not in EXIT_CODES:
            raise StepwatchError("The answer holds no verdict. Check that the URL is stepwatch's.")
    except StepwatchError as error:
        warn(f"stepwatch: {error}")
        raise typer.Exit(SERVICE_ERROR) from None
    if as_json:
        print_json(gate)
    elif markdown:
        say(gate["markdown"].rstrip())
    else:
        _print(gate)
    raise typer.Exit(EXIT_CODES[gate["verdict"]])


def _print(gate: dict[str, Any]) -> None:
    from stepwatch.sdk import describe_params, format_change, format_value

    say(f"{gate['summary']}\n{gate['baseline_note']}")
    rows = [
        (
            row["verdict"],
            f"{row['benchmark']} {row['metric']} {describe_params(row['params'])}",
            *(
                None if row[side] is None else format_value(row[side], row["unit"])
                for side in ("base", "head")
            ),
            None if row["change"] is None else format_change(row["change"]),
        )
        for row in gate["rows"]
        if row["verdict"] != "unchanged"
    ]
    if rows:
        say()
        print_table(("verdict", "series", "main", "this run", "change"), rows)
    say()
    for each in gate["failed_checks"]:
        say(f"Failed check: {each['name']} {describe_params(each['params'])} {each['detail']}")
    for finding in gate["findings"][:5]:
        say(f"Also differs: {finding['text']}")
    for name in gate["unread"]:
        say(f"Not read: {name}")
    say(gate["url"])
