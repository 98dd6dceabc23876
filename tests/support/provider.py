"""An OpenID Connect provider on loopback, which vouches for whoever a test names."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import RSAKey


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.key = f"http://127.0.0.1:{self.server_port}", RSAKey.generate_key(2048, {"kid": "1"})
        self.tokens = []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def vouch(self, address, subject, *, key=None, **changes):
        """Takes the address that the browser was sent to, and gives the one that it is sent back to."""
        asked = dict(parse_qsl(urlsplit(address).query))
        assert address.startswith(f"{self.url}/authorize?") and asked["code_challenge_method"] == "S256"
        claims = {
            "iss": self.url,
            "aud": asked["client_id"],
            "nonce": asked["nonce"],
            "sub": subject,
            "email": subject,
        }
        claims |= {"iat": int(time.time()), "exp": int(time.time()) + 60} | changes
        self.tokens.append(jwt.encode({"alg": "RS256", "kid": "1"}, claims, key or self.key))
        return f"{asked['redirect_uri']}?{urlencode({'state': asked['state'], 'code': len(self.tokens) - 1})}"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = self.server.url
        places = {
            "authorization_endpoint": f"{url}/authorize",
            "token_endpoint": f"{url}/token",
            "jwks_uri": f"{url}/keys",
        }
        self.send(
            {"keys": [self.server.key.as_dict(private=False)]}
            if self.path == "/keys"
            else {"issuer": url, **places}
        )

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        self.send(
            {
                "access_token": "unused",
                "token_type": "Bearer",
                "id_token": self.server.tokens[int(form["code"])],
            }
        )

    def send(self, body):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
