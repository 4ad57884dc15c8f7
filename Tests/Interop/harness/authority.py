import ipaddress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID

from .scope import Scope


@dataclass(frozen=True)
class Identity:
    """The paths of two PEM files."""

    cert: str
    key: str


class Authority:
    """A throw-away certificate authority. `cert` is the path of the file to trust."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = _name(f"Test authority {id(self)}")
        self.cert = self._sign(self._name, self._key, x509.BasicConstraints(ca=True, path_length=0))

    def server(self, *hosts: str, expired: bool = False) -> Identity:
        """For those names and addresses; by default, `localhost` and 127.0.0.1."""
        names = [_alternative_name(host) for host in hosts or ("localhost", "127.0.0.1")]
        return self._issue("Test server", x509.SubjectAlternativeName(names), expired)

    def client(self, name: str = "gangway") -> Identity:
        return self._issue(name, x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH]), expired=False)

    def _issue(self, name: str, extension: x509.ExtensionType, expired: bool) -> Identity:
        key = ec.generate_private_key(ec.SECP256R1())
        pem = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()
        return Identity(self._sign(_name(name), key, extension, expired), str(self._scope.file("key.pem", pem)))

    def _sign(
        self, subject: x509.Name, key: ec.EllipticCurvePrivateKey, extension: x509.ExtensionType, expired: bool = False
    ) -> str:
        now = datetime.now(UTC)
        is_authority = key is self._key
        usage = x509.KeyUsage(
            digital_signature=True,
            content_commitment=False,
            key_encipherment=False,
            data_encipherment=False,
            key_agreement=False,
            key_cert_sign=is_authority,
            crl_sign=is_authority,
            encipher_only=False,
            decipher_only=False,
        )
        # Python 3.13 verifies strictly, and wants the usage and both identifiers.
        certificate = (
            x509.CertificateBuilder()
            .subject_name(subject)
            .issuer_name(self._name)
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - timedelta(days=2))
            .not_valid_after(now + timedelta(days=-1 if expired else 1))
            .add_extension(extension, critical=is_authority)
            .add_extension(usage, critical=True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), critical=False)
            .sign(self._key, hashes.SHA256())
        )
        return str(self._scope.file("cert.pem", certificate.public_bytes(Encoding.PEM).decode()))


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, common_name)])


def _alternative_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
