"""Read kubeconfig files and choose a cluster and a user, by kubectl's rules.

The `kubernetes` package lets the last file win where kubectl takes the first, and ignores fields
such as `as`, so it can reach another cluster or act as another user.
"""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from lastcall.model.errors import InputError, describe_invalid

DEFAULT_KUBECONFIG = "~/.kube/config"
SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
LARGEST_BYTES = 32 * 2**20


def _beside_kubeconfig(path: Path | str, info: ValidationInfo) -> Path:
    return Path(info.context or "") / path


def _find_command(command: str, info: ValidationInfo) -> str:
    return str(_beside_kubeconfig(command, info)) if "/" in command else command


File = Annotated[Path, AfterValidator(_beside_kubeconfig)]


class _Section(BaseModel, alias_generator=lambda name: name.replace("_", "-"), validate_by_name=False):
    @model_validator(mode="before")
    @classmethod
    def _drop_empty_fields(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        return {name: value for name, value in fields.items() if value not in (None, "")}

    @model_validator(mode="after")
    def _refuse_file_and_data(self) -> Self:
        for name, file in self:
            if file and getattr(self, f"{name}_data", None):
                raise InputError(f"it gives the file {file} and also its content as data; keep one of them")
        return self

    def fields(self, *left_out: str) -> dict[str, Any]:
        """As a kubeconfig would have them, with absolute paths."""
        return self.model_dump(mode="json", by_alias=True, exclude_none=True, exclude=set(left_out))


class Extension(_Section):
    name: str
    extension: Any = None


class Cluster(_Section):
    server: str = ""
    tls_server_name: str | None = None
    insecure_skip_tls_verify: bool = False
    certificate_authority: File | None = None
    certificate_authority_data: str | None = None
    proxy_url: str | None = None
    extensions: list[Extension] = Field(default_factory=list)


class Variable(_Section):
    name: str
    value: str = ""


class Exec(_Section):
    api_version: str = Field(alias="apiVersion")
    command: Annotated[str, AfterValidator(_find_command)]
    args: list[str] = Field(default_factory=list)
    env: list[Variable] = Field(default_factory=list)
    install_hint: str = Field("", alias="installHint")
    provide_cluster_info: bool = Field(False, alias="provideClusterInfo")
    interactive_mode: Literal["Never", "IfAvailable", "Always"] = Field(
        "IfAvailable", alias="interactiveMode"
    )


class AuthProvider(_Section):
    name: str
    config: dict[str, str] = Field(default_factory=dict)


class User(_Section):
    token: str | None = None
    token_file: File | None = Field(None, alias="tokenFile")
    client_certificate: File | None = None
    client_certificate_data: str | None = None
    client_key: File | None = None
    client_key_data: str | None = None
    username: str | None = None
    password: str = ""
    as_user: str | None = Field(None, alias="as")
    as_uid: str | None = None
    as_groups: list[str] = Field(default_factory=list)
    as_user_extra: dict[str, list[str]] = Field(default_factory=dict)
    auth_provider: AuthProvider | None = None
    exec: Exec | None = None


class _Context(_Section):
    cluster: str = ""
    user: str = ""
    namespace: str | None = None


class _Entry(_Section):
    name: str = ""
    # Each is validated only if it is chosen, so that a broken entry for another cluster does no harm.
    cluster: dict[str, Any] = Field(default_factory=dict)
    user: dict[str, Any] = Field(default_factory=dict)
    context: _Context = Field(default_factory=_Context)


class _File(_Section):
    current_context: str | None = None
    clusters: list[_Entry] = Field(default_factory=list)
    users: list[_Entry] = Field(default_factory=list)
    contexts: list[_Entry] = Field(default_factory=list)


@dataclass(frozen=True)
class Context:
    """The cluster to call and the user to call it as."""

    name: str
    namespace: str
    cluster: Cluster | None
    """None: a pod's own cluster and service account."""
    user: User = field(default_factory=User)
    user_entry: tuple[Path, str] = (Path(), "")
    """The user's file, and its name there."""


def kubeconfig_files(kubeconfig: str | None) -> list[Path]:
    """The file of `--kubeconfig`, or else those of $KUBECONFIG, or else the default one."""
    names = [kubeconfig] if kubeconfig else os.environ.get("KUBECONFIG", "").split(os.pathsep)
    # Unlike Path's, this function does not fail for a user who has no home, as in a pod.
    return [Path(os.path.expanduser(name)) for name in [*filter(None, names)] or [DEFAULT_KUBECONFIG]]  # noqa: PTH111


def load_context(kubeconfig: str | None, name: str | None) -> Context:
    """Merge the files and choose a context. The first file that sets a name or the current context wins."""
    files = {path: _read(path) for path in kubeconfig_files(kubeconfig) if kubeconfig or path.exists()}
    name = name or next((file.current_context for file in files.values() if file.current_context), None)
    if name is None:
        # A kubeconfig that was named and is empty is more likely a mistake than a wish for the pod's rights.
        if _is_in_pod() and not (kubeconfig or os.environ.get("KUBECONFIG")):
            return Context("in-cluster", _pod_namespace() or "default", None)
        raise InputError(
            "it has no current context; name one with --context" if files else "it does not exist"
        )
    context = _find(files, "contexts", name)[0].context
    entry, file = _find(files, "clusters", context.cluster)
    cluster, user = Cluster.model_validate(entry.cluster, context=file.parent), User()
    if context.user:
        entry, file = _find(files, "users", context.user)
        user = User.model_validate(entry.user, context=file.parent)
    namespace = context.namespace or _pod_namespace() or "default"
    return Context(name, namespace, cluster, user, (file, context.user))


def _read(path: Path) -> _File:
    with path.open("rb") as stream:
        content = stream.read(LARGEST_BYTES + 1)
    if len(content) > LARGEST_BYTES:
        raise InputError(f"{path} is larger than {LARGEST_BYTES // 2**20} MiB")
    try:
        return _File.model_validate(next(yaml.load_all(content, yaml.CSafeLoader), None) or {})
    except ValidationError as error:
        raise InputError(f"{path} is not a kubeconfig: {describe_invalid(error)}") from None
    except yaml.YAMLError, ValueError:
        # The parser's message can quote the file, which holds credentials.
        raise InputError(f"{path} is not a kubeconfig: it is not valid YAML") from None


def _find(files: dict[Path, _File], section: str, name: str) -> tuple[_Entry, Path]:
    """The first entry of that name, and its file."""
    for path, file in files.items():
        found = [entry for entry in getattr(file, section) if entry.name == name]
        if len(found) > 1:
            raise InputError(f"{path} has {len(found)} {section} named {name!r}")
        if found:
            return found[0], path.absolute()
    raise InputError(f"it has no {section.removesuffix('s')} named {name!r}")


def _is_in_pod() -> bool:
    variables = ("KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT")
    return all(map(os.environ.get, variables)) and (SERVICE_ACCOUNT / "token").is_file()


def _pod_namespace() -> str | None:
    if not _is_in_pod():
        return None
    return os.environ.get("POD_NAMESPACE") or (SERVICE_ACCOUNT / "namespace").read_text().strip()
