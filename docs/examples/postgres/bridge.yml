outputs:
  - room: vans
    signals: [location, late]
    url: "http://127.0.0.1:${BACKEND_PORT:-8100}/positions"
    secret: "${HOOK_SECRET}"
    batch: 500
