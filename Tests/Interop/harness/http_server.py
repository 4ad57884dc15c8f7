import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .authority import Identity
from .scope import Scope


def serve_http(scope: Scope, handler: type[BaseHTTPRequestHandler], identity: Identity | None) -> str:
    """Serves on loopback until the scope ends, under TLS if there is an identity, and gives the URL."""
    server = ThreadingHTTPServer(("127.0.0.1", scope.port()), handler)
    if identity:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(identity.cert, identity.key)
        server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    for step in (server.server_close, server.shutdown):
        scope.callback(step)
    return f"{'https' if identity else 'http'}://127.0.0.1:{server.server_port}"
