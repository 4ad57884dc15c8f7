import shutil
from collections.abc import Sequence
from pathlib import Path

from .authority import Identity
from .gateway import Gateway
from .process import Process
from .waiting import accepts_connections, wait_until

SHIPPED = Path(__file__).parents[3] / "packaging/nginx.conf"


def start_nginx(gateways: Sequence[Gateway], identity: Identity | None) -> int:
    """Runs the shipped nginx.conf before one gateway or two, under TLS if there is an identity, and gives its port."""
    scope, site = gateways[0].scope, SHIPPED.read_text()
    port = scope.port()
    for shipped, ours in {
        ":6001 ": f":{gateways[0].port} ",
        ":6011 ": f":{gateways[-1].port} ",
        "listen 443 ssl": f"listen 127.0.0.1:{port}" + (" ssl" if identity else ""),
        "ssl_certificate /etc/gangway/fullchain.pem;": f"ssl_certificate {identity.cert};" if identity else "",
        "ssl_certificate_key /etc/gangway/privkey.pem;": f"ssl_certificate_key {identity.key};" if identity else "",
    }.items():
        assert shipped in site
        site = site.replace(shipped, ours)
    paths = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    config = scope.file("nginx.conf", f"daemon off; master_process off; pid pid; events {{}} http {{ {paths} {site} }}")
    nginx = shutil.which("nginx") or "/usr/sbin/nginx"
    Process(scope, [nginx, "-e", "stderr", "-p", scope.directory, "-c", config]).spawn()
    wait_until(lambda: accepts_connections(port), "nginx to listen")
    return port
