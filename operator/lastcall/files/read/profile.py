"""Profiles from a file."""

from pydantic import ValidationError

from lastcall.audit.profiles import ProfilePolicy
from lastcall.audit.rules import RULES
from lastcall.files.read.documents import Located
from lastcall.files.read.sources import read_source
from lastcall.files.read.spelling import resembles
from lastcall.files.read.yaml_values import UnreadableError
from lastcall.model.errors import InputError, describe_invalid
from lastcall.model.policy import BreakerPolicy
from lastcall.model.profile import ClusterResilienceProfile, Profile, ResilienceProfile
from lastcall.objects.fields.paths import dig
from lastcall.objects.inventory.index import Key

_TYPES: dict[str, type[Profile]] = {
    "ResilienceProfile": ResilienceProfile,
    "ClusterResilienceProfile": ClusterResilienceProfile,
}


def load_breaker_section(name: str) -> BreakerPolicy | None:
    """None if the profile has none. One that holds only default values still counts."""
    profile, *others = _profiles_in(name)
    if others:
        raise InputError(f"{name} holds {len(others) + 1} profiles, and this command takes one")
    section = _profile_policy(profile).policy.breaker
    return section if dig(profile.obj, "spec", "breaker") else None


def load_profiles(name: str) -> list[ProfilePolicy]:
    return [_profile_policy(each) for each in _profiles_in(name)]


def _profiles_in(name: str) -> list[Located]:
    try:
        source = read_source(name)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    profiles: list[Located] = []
    for document in source.documents():
        try:
            profiles += filter(_is_profile, document.objects())
        except UnreadableError as error:
            raise InputError(f"{name}:{document.first_line + error.line}: not valid YAML: {error}") from error
    if not profiles:
        raise InputError(f"{name} holds no {' or '.join(_TYPES)}")
    return profiles


def _is_profile(located: Located) -> bool:
    given = str(located.obj.get("kind"))
    for kind in _TYPES:
        if given != kind and resembles(given, kind):
            raise InputError(f"{located.file}:{located.locate(('kind',)).line}: kind must be {kind}")
    return given in _TYPES


def _profile_policy(located: Located) -> ProfilePolicy:
    kind = located.obj["kind"]
    try:
        profile = _TYPES[kind].model_validate(located.obj)
    except ValidationError as error:
        line = located.locate(error.errors()[0]["loc"]).line
        raise InputError(f"{located.file}:{line}: {describe_invalid(error)}") from error
    for rule in profile.spec.rules:
        if rule not in RULES:
            line = located.locate(("spec", "rules", rule)).line
            raise InputError(
                f"{located.file}:{line}: spec.rules.{rule}: no such rule; `lastcall explain` lists them"
            )
    return ProfilePolicy.of(Key(kind, profile.metadata.namespace or "", profile.metadata.name), profile.spec)
