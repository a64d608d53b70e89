import re

from lastcall.objects.containers.container import Container
from lastcall.servers.config_files import flag_limit
from lastcall.servers.server import Obstacle, Remedy, Server

# What in a Dockerfile may add the extension without naming it.
_MAY_ADD_PCNTL = re.compile(
    r"pcntl|\.sh\b|/usr/local/(lib|etc)|(ext-install|php-extensions)[^&;\n]*\$(?!\(nproc)"
)


def _obstacle(container: Container) -> Obstacle | None:
    """Only the loop of `queue:work` handles signals, and only with pcntl, which official images lack."""
    for word, place in container.launch.command:
        if word in ("queue:listen", "--once"):
            return Obstacle(place, f"`{word}` handles no signal", "Run `queue:work`, without `--once`.")
    image = container.image_config
    if image.recipe is not None and image.base.startswith("php:") and not _MAY_ADD_PCNTL.search(image.recipe):
        return Obstacle(
            container.place.at("image"),
            "The image has no pcntl extension to handle signals with",
            "Add `RUN docker-php-ext-install pcntl` to its Dockerfile.",
        )
    return None


SERVER = Server(
    "Laravel queue",
    "`queue:work` finishes the running job, if PHP has pcntl. `queue:listen` does not.",
    Remedy("Run `queue:work` with pcntl, and make the grace period outlast its `--timeout` (60 s)."),
    drilled=None,
    runs_jobs=True,
    commands=r"artisan queue:(work|listen)",
    # SIGQUIT, the stop signal of php-fpm's image, since August 2022, and SIGINT since July 2025.
    drains_at=("SIGTERM", "SIGQUIT", "SIGINT"),
    obstacle=_obstacle,
    job_limit=lambda container: flag_limit(container, "--timeout"),
)
