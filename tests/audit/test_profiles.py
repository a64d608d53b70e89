from pathlib import Path

import pytest

from lastcall.files.read.profile import load_breaker_section, load_profiles
from lastcall.model.errors import InputError
from lastcall.objects.inventory.selectors import matches, parse_selector
from tests.support.manifests import audit, fixed, text_of

EXAMPLES = Path(__file__).parents[2] / "manifests/examples"
EJECTION = {"kind": "DestinationRule", "spec": {"trafficPolicy": {"outlierDetection": {}}}}


@pytest.mark.parametrize("platform", ["service", "istio", "eks", "gke"])
def test_a_strict_profile_makes_a_missing_delay_an_error_that_fix_clears(platform):
    profile = load_profiles(str(EXAMPLES / f"strict-{platform}.yaml"))[0].policy
    text = text_of(hook=None, others=[EJECTION], virtualService={"timeout": "10s"})

    assert [(each.rule, each.severity) for each in audit(text, profile).findings] == [
        ("prestop-missing", "error")
    ]
    assert audit(fixed(text, profile), profile).findings == []


@pytest.mark.parametrize(
    ("spec", "named"),
    [
        ("{shutdown: {requirePrestop: true}}", "spec.shutdown.requirePrestop"),
        ("{shutdown: {routingLagSeconds: 5s}}", "spec.shutdown.routingLagSeconds"),
        ("{shutdown: {drainSeconds: 1e9}}", "spec.shutdown.drainSeconds"),
        ("{breaker: {attempts: {min: 3, max: 2}}}", "spec.breaker.attempts: .*min must not be above max"),
        ("{rules: {pdb-missing: off}}", "spec.rules.pdb-missing"),
        ("{rules: {pdb-mising: ignore}}", "spec.rules.pdb-mising: no such rule"),
        ("{selector: {tier: web}}", "spec.selector.tier"),
    ],
)
def test_a_wrong_value_is_refused_with_its_line_and_name(spec, named, tmp_path):
    (tmp_path / "profile.yaml").write_text(f"kind: ResilienceProfile\nspec: {spec}\n")

    with pytest.raises(InputError, match=f"profile.yaml:2: {named}"):
        load_profiles(str(tmp_path / "profile.yaml"))


@pytest.mark.parametrize(
    ("annotations", "profile", "exempt"),
    [
        ({"lastcall.dev/exempt": "Internal tool."}, {}, True),
        ({"exempt.lastcall.dev/prestop-missing": "Internal tool."}, {}, True),
        ({"exempt.lastcall.dev/pdb-missing": "Internal tool."}, {}, False),
        ({"lastcall.dev/exempt": " "}, {}, False),
        ({"lastcall.dev/exempt": "false"}, {}, False),
        ({"lastcall.dev/exempt": "Internal tool."}, {"allowExemptions": False}, False),
    ],
)
def test_an_exemption_needs_a_reason_and_is_counted(annotations, profile, exempt):
    result = audit(text_of(hook=None, annotations=annotations), profile)

    assert len(result.findings) == (not exempt)
    assert [(each.rule, each.reason) for each in result.exemptions] == [
        ("prestop-missing", "Internal tool.")
    ] * exempt


@pytest.mark.parametrize(
    ("selector", "selected"),
    [
        ("", True),
        ("app=web, tier", True),
        ("app==web,!tier", False),
        ("app in (db, web),team!=a", True),
        ("app notin (web)", False),
        ("tier=", False),
    ],
)
def test_label_selectors_are_kubectls(selector, selected):
    assert matches(parse_selector(selector), {"app": "web", "tier": "front"}) == selected


def test_a_misspelt_profile_beside_another_is_refused(tmp_path):
    (tmp_path / "profile.yaml").write_text("kind: ResilienceProfile\n---\nkind: ResilianceProfile\n")

    with pytest.raises(InputError, match=r"profile\.yaml:3: kind must be ResilienceProfile"):
        load_profiles(str(tmp_path / "profile.yaml"))


@pytest.mark.parametrize(("spec", "given"), [("{breaker: {required: false}}", True), ("{rules: {}}", False)])
def test_a_breaker_section_counts_even_if_it_holds_only_default_values(tmp_path, spec, given):
    (tmp_path / "profile.yaml").write_text(f"kind: ResilienceProfile\nspec: {spec}\n")

    assert (load_breaker_section(str(tmp_path / "profile.yaml")) is not None) == given
