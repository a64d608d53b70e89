import re

from lastcall.objects.containers.container import Container
from lastcall.objects.containers.files import File
from lastcall.objects.inventory.places import Option, Setting
from lastcall.servers.config_files import named_file, ruby_environment, yaml_properties
from lastcall.servers.server import Remedy, Server

_DEFAULT_TIMEOUT = 25
_ERB = re.compile(r"<%(?:(?!<%).)*?%>")


def _drain_limit(container: Container) -> Setting | None:
    """A flag overrides sidekiq.yml, in which the environment's section overrides the top."""
    if (text := named_file(container, "-t|--timeout", last=True)) is not None:
        return Option("--timeout", text, container.launch.command[-1].place).setting()
    named = named_file(container, "-C|--config")
    file = container.files.read(*([named] if named else ["config/sidekiq.yml", "config/sidekiq.yml.erb"]))
    # Where it cannot be seen, a pod most likely runs in production.
    environment = ruby_environment(container, "APP_ENV", "RAILS_ENV", "RACK_ENV") or "production"
    if file and (written := _timeout_in(file, environment)):
        return written.setting()
    return Setting("Sidekiq's default --timeout", _DEFAULT_TIMEOUT, container.place.at("image"), default=True)


def _timeout_in(file: File, environment: str) -> Option | None:
    # The file is a template. What Ruby prints is unknown, and its other tags print nothing.
    plain = _ERB.sub(lambda tag: "$ERB" if tag[0].startswith("<%=") else "", file.text)
    values = {key.replace(":", ""): value for each in yaml_properties(plain) for key, value in each.items()}
    found = values.get(f"{environment}.timeout") or values.get("timeout")
    return Option(f"timeout in {file.name}", found[0], file.at_line(found[1])) if found else None


SERVER = Server(
    "Sidekiq",
    "Waits for running jobs for `--timeout` (25 s), then puts them back. If killed first, it loses them.",
    Remedy("Make Sidekiq's `--timeout` outlast the longest job, and the grace period 5 s longer still."),
    drilled="6.4",
    runs_jobs=True,
    commands=r"sidekiq",
    drains_at=("SIGTERM", "SIGINT"),
    drain_limit=_drain_limit,
    hand_back_seconds=5,
    set_drain_limit="`--timeout {}`",
    drain_flags=lambda seconds: ("--timeout", str(seconds)),
)
