"""SPNEGO from a keytab. Tickets stay in this process's memory, and the library renews them."""

import hashlib
from pathlib import Path

from .base import ErrorKind, SourceError

# By a part of MIT Kerberos's message.
ADVICE = {
    "Cannot contact any KDC": "check that the KDC is up, and its address in krb5.conf",
    "Cannot find KDC": "name the realm's KDC in krb5.conf",
    "Clock skew": "set this host's clock by NTP",
    "Server ": "the URL must have the host name of the service's HTTP/ principal",
}
OTHERWISE = "check --principal and --keytab with: klist -k {keytab}"


def negotiate(keytab: str, principal: str, host: str) -> str:
    """The value of an Authorization header, good for one call to that host."""
    try:
        import gssapi
        from requests_gssapi import HTTPSPNEGOAuth
        from requests_gssapi.exceptions import SPNEGOExchangeError
    except ImportError as error:
        message = "Kerberos needs an extra; in the clone, run: pip install '.[kerberos]'"
        raise SourceError(ErrorKind.NOT_AUTHORISED, message) from error
    try:
        with Path(keytab).open("rb") as file:
            # A new keytab gets a new cache, so that a wrong one shows now and not when the old ticket ends.
            cache = hashlib.sha256(principal.encode() + file.read(1 << 20)).hexdigest()
        credentials = gssapi.Credentials(
            name=gssapi.Name(principal, gssapi.NameType.kerberos_principal) if principal else None,
            usage="initiate",
            store={"client_keytab": f"FILE:{keytab}", "ccache": f"MEMORY:{cache}"},
        )
        return str(HTTPSPNEGOAuth(creds=credentials).generate_request_header(None, host, is_preemptive=True))
    except (gssapi.exceptions.GSSError, SPNEGOExchangeError) as error:
        reason = str(error).rpartition("): ")[2].rstrip(".")
        advice = next((text for part, text in ADVICE.items() if part in reason), OTHERWISE.format(keytab=keytab))
        raise SourceError(
            ErrorKind.NOT_AUTHORISED, f"No Kerberos ticket for HTTP/{host} ({reason}); {advice}."
        ) from None
    except OSError as error:
        message = f"Cannot read the keytab {keytab} ({error.strerror}); make it available to the process that polls."
        raise SourceError(ErrorKind.NOT_AUTHORISED, message) from error
