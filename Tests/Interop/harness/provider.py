"""An identity provider: keys from cryptography, tokens from PyJWT, and the key set on loopback."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from typing import Any

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from .authority import Identity
from .http_server import serve_http
from .scope import Scope

ISSUER, AUDIENCE = "https://id.example.com/", "live"
CURVES: dict[str, ec.EllipticCurve] = {"ES256": ec.SECP256R1(), "ES384": ec.SECP384R1(), "ES512": ec.SECP521R1()}


class SigningKey:
    """`fields` are added to its public JWK."""

    def __init__(self, kid: str | None, algorithm: str = "ES256", *, bits: int = 2048, **fields: Any) -> None:
        self.algorithm = algorithm
        self.header = {"kid": kid} if kid else {}
        self.private: Any
        if algorithm in CURVES:
            self.private = ec.generate_private_key(CURVES[algorithm])
        elif algorithm == "EdDSA":
            self.private = ed25519.Ed25519PrivateKey.generate()
        else:
            self.private = rsa.generate_private_key(65537, bits)
        public = jwt.get_algorithm_by_name(algorithm).to_jwk(self.private.public_key(), as_dict=True)
        self.jwk = {**public, **self.header, **fields}

    def token(self, user: str = "ana", *, header: dict[str, Any] | None = None, **claims: Any) -> str:
        """A claim of `None` is left out."""
        claims = {"iss": ISSUER, "aud": AUDIENCE, "sub": user, "exp": int(time.time()) + 600, **claims}
        payload = json.dumps({name: value for name, value in claims.items() if value is not None}).encode()
        return jwt.PyJWS().encode(payload, self.private, self.algorithm, self.header | (header or {}))


class Provider:
    """Publishes `keys`, or gives `fault` as its status and body. It holds its answers while `answering` is clear."""

    def __init__(self, scope: Scope, *keys: SigningKey, identity: Identity | None = None) -> None:
        self.keys = list(keys)
        self.fault: tuple[int, bytes] | None = None
        self.fetches = 0
        self.answering = threading.Event()
        self.answering.set()
        provider = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                status, body = provider._answer()
                with suppress(OSError):
                    self.send_response(status)
                    self.send_header("Content-Length", str(len(body)))
                    self.end_headers()
                    self.wfile.write(body)

            def log_message(self, format: str, *args: Any) -> None:
                pass

        url = serve_http(scope, Handler, identity)
        scope.callback(self.answering.set)
        self.settings = {"url": f"{url}/jwks", "issuer": ISSUER, "audience": AUDIENCE}

    def _answer(self) -> tuple[int, bytes]:
        answer = self.fault or (200, json.dumps({"keys": [key.jwk for key in self.keys]}).encode())
        self.fetches += 1
        self.answering.wait()
        return answer
