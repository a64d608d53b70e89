"""`lastcall load`."""

import re
from typing import Annotated

import typer
import uvloop

from lastcall.cli.options.declare import with_groups
from lastcall.cli.options.output import OutputOption, Outputs
from lastcall.cli.options.request import LoadFlags, split_url
from lastcall.cli.options.validation import validated
from lastcall.load.standalone import run_load
from lastcall.model.traffic import LoadSpec, Route
from lastcall.report.text.live import live_progress
from lastcall.report.words import printable


@with_groups
def command(
    *,
    url: Annotated[str, typer.Argument(metavar="URL", help="An http:// or https:// address.")],
    rate: Annotated[float, typer.Option(metavar="N", help="Requests per second, in total.")] = 100,
    duration: Annotated[float, typer.Option(metavar="SECONDS", help="How long to send.")] = 10,
    connections: Annotated[
        int, typer.Option(metavar="N", help="How many kept-alive connections to use in turn.")
    ] = 16,
    connect_to: Annotated[
        list[str] | None,
        typer.Option(metavar="HOST:PORT", help="Connect here; the URL still gives Host and the TLS name."),
    ] = None,
    max_dropped: Annotated[
        int, typer.Option(min=0, metavar="N", help="How many dropped requests are allowed.")
    ] = 0,
    load: LoadFlags,
    output: OutputOption = None,
) -> None:
    """Send paced load to a URL, never retrying, and count every dropped request."""
    outputs = Outputs(output)
    origin, path = split_url(url)
    spec = validated(
        LoadSpec,
        routes=[Route(name="url", origin=origin, addresses=connect_to or None)],
        request=load.request(path),
        rate=rate,
        lanes=load.parsed_lanes(),
        connections=connections,
        duration=duration,
    )

    # A query's values are often credentials.
    shown = re.split("[?#]", url)[0]
    with live_progress("Sending load") as show:
        result = uvloop.run(run_load(printable(shown), spec, max_dropped, show))
    outputs.finish(result)
