"""`fix` changes only the user's own files, and only where it understands what they say."""

import subprocess
from pathlib import Path

import pytest

from tests.support.manifests import WEB, audit, fixed, fixes, text_of
from tests.support.programs import need
from tests.support.repositories import audit_paths, changed_files, fix_paths, need_kustomize, write

pytestmark = pytest.mark.usefixtures("repository")
OTHER = WEB.replace("web", "other")


def git_init(folder="."):
    subprocess.run([need("git"), "init", "-q", folder], check=True)


@pytest.mark.parametrize("folder", ["vendor/lib", "third_party", "deploy/vendored"])
def test_a_vendored_file_is_audited_and_not_edited(folder):
    write({"web.yaml": WEB, f"{folder}/other.yaml": OTHER})

    assert [each.fixable for each in audit_paths().findings] == [True, False]
    result = fix_paths()

    assert changed_files(result) == ["web.yaml"]
    assert ["vendored" in str(each) for each in result.left] == [True]


def test_a_vendored_folder_that_the_user_names_is_edited():
    write({"vendor/other.yaml": OTHER})

    assert changed_files(fix_paths("vendor")) == ["vendor/other.yaml"]


def test_an_overlay_does_not_lead_into_a_vendored_base():
    need_kustomize()
    write(
        {
            "vendor/base/web.yaml": WEB,
            "vendor/base/kustomization.yaml": {"resources": ["web.yaml"]},
            "prod/kustomization.yaml": {"resources": ["../vendor/base"]},
        }
    )

    fix_paths("prod")

    assert Path("vendor/base/web.yaml").read_text() == WEB


def test_a_submodule_and_what_git_attributes_call_vendored_are_not_edited():
    git_init()
    git_init("module")
    write({"web.yaml": WEB, "module/a.yaml": OTHER, "copied/b.yaml": WEB.replace("web", "third")})
    write({".gitattributes": "copied/** linguist-vendored\n"})

    assert changed_files(fix_paths()) == ["web.yaml"]


def test_no_hook_is_added_beside_a_misspelt_one():
    text = text_of(hook=None, container={"lifecycle": {"preStopHook": {"sleep": {"seconds": 120}}}})

    assert fixed(text) == text
    assert "first correct preStopHook" in str(fixes(text).left[0])
    assert not any(each.fixable for each in audit(text).findings)
