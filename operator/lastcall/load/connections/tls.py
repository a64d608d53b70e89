"""TLS settings for clients."""

import ssl

from lastcall.model.errors import InputError


def client_context(ca_pem: str | None) -> ssl.SSLContext:
    """Verify servers against these certificates, or else the system's, as kubectl and curl do."""
    try:
        context = ssl.create_default_context(cadata=ca_pem and ca_pem.encode("ascii", "replace").decode())
    except (ssl.SSLError, ValueError):
        raise InputError("the CA is not a certificate in PEM form") from None
    # From Python 3.13 the default refuses CAs that lack some extensions, as those of older EKS clusters do.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    # An intermediate CA that the user names is trusted without its root.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return context
