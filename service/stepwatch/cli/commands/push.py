"""`stepwatch push`."""

from typing import Annotated, Any

import typer

from stepwatch.cli.options import ProjectOption, UrlOption, connect
from stepwatch.cli.output import JsonFlag, print_json, say, warn
from stepwatch.cli.parse import FormatOption, PathsArgument, PluginOptions
from stepwatch.pairs import parse_pairs

commands = typer.Typer()


@commands.command()
def push(
    paths: PathsArgument,
    run: Annotated[str | None, typer.Option(metavar="KEY", help="The run to join.")] = None,
    suite: Annotated[str | None, typer.Option(help="The recurring job.")] = None,
    hardware: Annotated[str | None, typer.Option(help="The hardware class.")] = None,
    branch: Annotated[str | None, typer.Option(help="The branch that was run.")] = None,
    commit: Annotated[str | None, typer.Option(help="The commit that was run.")] = None,
    time: Annotated[str | None, typer.Option(help="When the run was, ISO 8601.")] = None,
    param: Annotated[list[str] | None, typer.Option(metavar="K=V", help="A param.")] = None,
    env: Annotated[list[str] | None, typer.Option(metavar="K=V", help="A fact.")] = None,
    label: Annotated[list[str] | None, typer.Option(metavar="K=V", help="A label.")] = None,
    format: FormatOption = None,
    option: PluginOptions = None,
    url: UrlOption = None,
    project: ProjectOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Send the files that a job wrote, as one upload."""
    answer = connect(url, project).upload(
        *paths,
        run=run,
        suite=suite,
        hardware=hardware,
        branch=branch,
        commit=commit,
        time=time,
        params=parse_pairs(param, "param"),
        environment=parse_pairs(env, "env"),
        labels=parse_pairs(label, "label"),
        format=format,
        options=parse_pairs(option, "option"),
    )
    if as_json:
        print_json(answer)
    else:
        _print_receipt(answer)


def _print_receipt(answer: dict[str, Any]) -> None:
    for report in answer["reports"]:
        say(f"{report['format']}: {report['measurements']} measurements, {report['checks']} checks")
        for warning in report["warnings"]:
            warn(f"warning: {warning}")
    for reason in dict.fromkeys(unread["reason"] for unread in answer["unread"]):
        warn(f"Not read: {reason}")
    say(answer["run"]["url"])
