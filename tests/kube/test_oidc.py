"""A kubeconfig's `auth-provider: oidc`, against an issuer whose refresh tokens work once."""

import asyncio
import json

import pytest
import yaml

from lastcall.kube.client import connect
from lastcall.kube.resources import SERVICES
from lastcall.model.errors import EnvironmentFailedError
from tests.support.api_servers import id_token


async def call(kubeconfig):
    async with connect(kubeconfig) as kube:
        await kube.items(SERVICES, None)


def signatures(api):
    return [token.rpartition(".")[2] for token in api.tokens]


def stored(api):
    return yaml.safe_load((api.folder / "kubeconfig").read_text())


async def test_clients_that_start_together_share_one_renewal_and_the_rest_of_the_file_stays(api):
    kubeconfig = api.kubeconfig(user=api.oidc_user(), context={"namespace": "0123"})
    expected, answer = stored(api), api.refresh_tokens["first"]
    await asyncio.gather(*(call(kubeconfig) for _ in range(3)))
    expected["users"][0]["user"] = api.oidc_user(id_token=answer["id_token"], refresh_token="second")
    assert (signatures(api), stored(api)) == (["renewed"] * 3, expected)


async def test_a_token_that_lapses_during_a_run_is_renewed_with_a_refresh_token_that_was_not_replaced(api):
    api.refresh_tokens["first"] = {"id_token": id_token(1)}
    async with connect(api.kubeconfig(user=api.oidc_user())) as kube:
        api.refresh_tokens["first"] = {"id_token": id_token(3600, "later")}
        await kube.items(SERVICES, None)
    assert signatures(api) == ["later"]


async def test_a_token_that_is_valid_is_used_and_the_file_is_not_written(api):
    await call(api.kubeconfig(user=api.oidc_user(id_token=id_token(60))))
    assert signatures(api) == ["old"]
    assert json.loads((api.folder / "kubeconfig").read_text()), "it would have been written as YAML"


async def test_a_new_refresh_token_is_stored_even_if_no_id_token_comes_with_it(api):
    del api.refresh_tokens["first"]["id_token"]
    with pytest.raises(EnvironmentFailedError, match="has no id_token"):
        await call(api.kubeconfig(user=api.oidc_user()))
    assert stored(api)["users"][0]["user"]["auth-provider"]["config"]["refresh-token"] == "second"


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"idp_certificate_authority_data": None}, "certificate verify failed"),
        ({"refresh_token": "s3cr3t"}, "failed to refresh"),
        ({"refresh_token": None}, "no refresh-token; log in again"),
        ({"id_token": "s3cr3t"}, "malformed"),
        ({"idp_issuer_url": None}, "lack a field"),
    ],
)
async def test_a_renewal_that_fails_says_why_and_loses_nothing(api, settings, reason):
    kubeconfig = api.kubeconfig(user=api.oidc_user(**settings))
    before = stored(api)
    with pytest.raises(EnvironmentFailedError, match=f"OIDC token of .* user test: .*{reason}") as refusal:
        await call(kubeconfig)
    assert "s3cr3t" not in str(refusal.value)
    assert (api.calls, stored(api), list(api.refresh_tokens)) == ([], before, ["first"])
