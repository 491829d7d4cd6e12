"""An OIDC issuer on loopback. Its tokens are signed, and it takes each refresh token once."""

import base64
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote_plus

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa


class Issuer:
    secret = "s3cret: with+odd/signs"

    def __init__(self, tls=None):
        self.lifetime = 600
        self.is_down = False
        self.issued = []
        """The claims of each token."""
        self.refresh_token = secrets.token_hex(8)
        self.requests = 0
        self._key = rsa.generate_private_key(65537, 2048)
        issuer = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                status, answer = issuer._answer(self)
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps(answer).encode())

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def token(self, subject, audience=None, lifetime=None):
        now = int(time.time())
        claims = {"iss": self.url, "sub": subject, "iat": now, "exp": now + (lifetime or self.lifetime)}
        self.issued.append(claims)
        return jwt.encode(claims | {"aud": audience or "other"}, self._key, "RS256", {"kid": "1"})

    def _answer(self, request):
        self.requests += 1
        if request.path == "/keys":
            key = jwt.algorithms.RSAAlgorithm.to_jwk(self._key.public_key(), as_dict=True)
            return 200, {"keys": [{name: key[name] for name in ("kty", "n", "e")} | {"kid": "1", "use": "sig"}]}
        if request.path == "/.well-known/openid-configuration":
            return 200, {"issuer": self.url, "token_endpoint": f"{self.url}/token"}
        form = dict(parse_qsl(request.rfile.read(int(request.headers["Content-Length"])).decode()))
        client, secret = map(unquote_plus, base64.b64decode(request.headers["Authorization"][6:]).decode().split(":"))
        if self.is_down:
            return 503, {}
        if secret != self.secret:
            return 401, {"error": "invalid_client", "error_description": f"wrong secret {secret}"}
        if form["grant_type"] == "client_credentials":
            return 200, {"access_token": self.token(client, form.get("audience")), "expires_in": self.lifetime}
        if form["refresh_token"] != self.refresh_token:
            return 400, {"error": "invalid_grant"}
        self.refresh_token = secrets.token_hex(8)
        return 200, {"id_token": self.token(client), "refresh_token": self.refresh_token}

    def close(self):
        self._server.shutdown()
        self._server.server_close()
