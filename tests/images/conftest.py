import pytest

from lastcall.cli.commands.audit import Auditor
from lastcall.cli.options.manifests import ImageFlags, read_manifests
from lastcall.files.read.written import RenderOptions
from tests.support.manifests import text_of


@pytest.fixture
def audit_tree(tmp_path, monkeypatch):
    """Audit k8s/ of a repository that has these files, and a workload with the image `image`."""
    monkeypatch.chdir(tmp_path)

    def run(files, image="registry.example/shop/web:1", flags=None, **container):
        manifest = text_of(container={"image": image, **container})
        for name, text in {".git/HEAD": "", "k8s/web.yaml": manifest, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        manifests = read_manifests(["k8s"], RenderOptions(), ImageFlags(**flags or {}))
        return Auditor().audit_files(manifests, ["k8s"])

    return run
