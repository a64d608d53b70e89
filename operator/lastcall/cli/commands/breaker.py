"""lastcall breaker"""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from lastcall.cli.options.declare import with_groups
from lastcall.cli.options.output import OutputOption, Outputs
from lastcall.cli.options.request import PathOption, RequestFlags, split_url
from lastcall.model.errors import InputError
from lastcall.report.words import printable_lines

if TYPE_CHECKING:
    import httpx

    from lastcall.model.policy import BreakerPolicy

SETTINGS = {"context_settings": {"allow_interspersed_args": False}}


@with_groups
def command(
    *,
    service: Annotated[
        list[str],
        typer.Argument(
            metavar="-- COMMAND...", help="The service to run. It gets its port in $PORT and as {port}."
        ),
    ],
    dependency_env: Annotated[
        list[str],
        typer.Option(
            metavar="NAME[=VALUE]",
            help="The variable that gets the stand-in dependency's URL, or a VALUE made with {url}, {host}"
            " and {port}. Repeatable.",
        ),
    ],
    upstream: Annotated[
        str | None,
        typer.Option(metavar="URL", help="The real dependency. It answers while no outage is simulated."),
    ] = None,
    profile: Annotated[
        str | None, typer.Option(metavar="FILE", help="Judge by this profile's breaker section.")
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(
            "--port", metavar="PORT", min=1, max=65535, help="The service's port, if it ignores $PORT."
        ),
    ] = None,
    failure_status: Annotated[
        int, typer.Option(min=400, max=599, metavar="STATUS", help="What the failing dependency answers.")
    ] = 500,
    wait: Annotated[
        int,
        typer.Option(
            min=1,
            max=3600,
            metavar="SECONDS",
            help="The longest wait for the start, a reply or a trial call.",
        ),
    ] = 90,
    path: PathOption = None,
    flags: RequestFlags,
    output: OutputOption = None,
) -> None:
    """Make a service's dependency fail, and test its circuit breaker, retries and timeout."""
    from lastcall.breaker.options import BreakerOptions
    from lastcall.breaker.run import run_breaker
    from lastcall.cli.interrupt import run_interruptible

    outputs = Outputs(output)
    outputs.spare(profile)
    policy = _policy(profile) if profile else None
    options = BreakerOptions(
        command=service,
        dependency_env=dict(map(_variable, dependency_env)),
        request=flags.request(path),
        port=port,
        upstream=_upstream(upstream) if upstream else None,
        failure_status=failure_status,
        wait_seconds=wait,
    )
    outputs.finish(run_interruptible(lambda interrupt: run_breaker(options, policy, _announce, interrupt)))


def _policy(file: str) -> BreakerPolicy | None:
    from lastcall.files.read.profile import load_breaker_section

    return load_breaker_section(file)


def _variable(option: str) -> tuple[str, str]:
    name, has_value, value = option.partition("=")
    if not name or name == "PORT":
        raise InputError("--dependency-env needs the name of a variable other than PORT")
    if has_value and not any(part in value for part in ("{url}", "{host}", "{port}")):
        raise InputError(
            f"--dependency-env {name}=VALUE needs {{url}}, {{host}} or {{port}} in its value;"
            " the real dependency goes in --upstream"
        )
    return name, value or "{url}"


def _upstream(url: str) -> httpx.URL:
    import httpx

    origin, path = split_url(url)
    if "?" in path:
        raise InputError("--upstream takes no query")
    try:
        return httpx.URL(origin + path)
    except httpx.InvalidURL as error:
        raise InputError(f"--upstream: {error}") from None


def _announce(text: str) -> None:
    print(printable_lines(text), file=sys.stderr)
