import ssl
import subprocess

from tests.support.programs import need


def self_signed(folder, names):
    """The files of a key and its certificate. `names` is a subjectAltName, such as DNS:shop.test."""
    need("openssl")
    key, certificate = folder / "key", folder / "certificate"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    subprocess.run(
        [*request.split(), "-addext", f"subjectAltName={names}", "-keyout", key, "-out", certificate],
        check=True,
        capture_output=True,
    )
    return key, certificate


def server_context(key, certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context
