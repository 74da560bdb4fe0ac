"""Issuers for tests: npm's oidc-provider, and one that signs whatever claims it is given."""

import json
import os
import re
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urljoin
from uuid import uuid4

import jwt
import pytest
import requests
from cryptography.hazmat.primitives.asymmetric import ec

from evalplatform.settings.issuers import parse_issuers

AUDIENCE = "https://evals.example.com"
CALLBACK = "http://testserver/oidc/callback"


def trust(settings, *issuers):
    settings.OIDC_ISSUERS = parse_issuers(json.dumps(issuers))


class OidcServer:
    def __init__(self, url):
        self.url = url
        self.entry = {
            "issuer": url,
            "name": "Company login",
            "audience": AUDIENCE,
            "client_id": "console",
            "client_secret": "secret",
        }

    def client_token(self, client_id="pipeline", audience=AUDIENCE):
        form = {"grant_type": "client_credentials", "resource": audience}
        reply = requests.post(f"{self.url}/token", form, auth=(client_id, "secret"), timeout=30)
        return reply.json()["access_token"]

    def rotate_keys(self):
        requests.post(f"{self.url}/rotate", timeout=30).raise_for_status()

    @contextmanager
    def taking_only(self, method):
        """Meanwhile, clients have one way to authenticate."""
        requests.post(f"{self.url}/rotate?method={method}", timeout=30).raise_for_status()
        try:
            yield
        finally:
            self.rotate_keys()

    def sign_in(self, url, subject):
        """Fill in the server's own forms, and return the address that it sends the browser to."""
        with requests.Session() as browser:
            while url.startswith(self.url):
                reply = browser.get(url, allow_redirects=False, timeout=30)
                if not reply.is_redirect:
                    prompt = re.search(r'name="prompt" value="(\w+)"', reply.text)[1]
                    form = {"prompt": prompt, "login": subject, "password": "any"}
                    reply = browser.post(url, form, allow_redirects=False, timeout=30)
                url = urljoin(url, reply.headers["Location"])
        return url


@contextmanager
def running_oidc_server():
    folder = os.environ.get("TEST_OIDC_PROVIDER")
    if not folder:
        pytest.skip("Run `npm install --prefix DIR oidc-provider@9`; set TEST_OIDC_PROVIDER=DIR.")
    script = Path(__file__).with_name("oidc_server.mjs")
    command = ["node", script, Path(folder).resolve(), CALLBACK]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            announced = next(line for line in process.stdout if line.startswith("issuer "))
            yield OidcServer(announced.split()[1])
        finally:
            process.terminate()


class FileIssuer:
    """Keeps its keys in a file, as Kratos does."""

    def __init__(self, folder, url):
        self.url = url
        self.path = folder / f"{uuid4()}.json"
        self.entry = {"issuer": url, "audience": AUDIENCE, "jwks_file": str(self.path)}
        self.rotate_keys()

    def rotate_keys(self):
        self.key, self.key_id = ec.generate_private_key(ec.SECP256R1()), str(uuid4())
        private = jwt.algorithms.ECAlgorithm.to_jwk(self.key, as_dict=True)
        self.path.write_text(json.dumps({"keys": [private | {"kid": self.key_id}]}))

    def token(self, **claims):
        """A claim given as None is left out."""
        claims = {"iss": self.url, "aud": AUDIENCE, "exp": time.time() + 600} | claims
        payload = json.dumps({name: value for name, value in claims.items() if value is not None})
        return jwt.api_jws.encode(payload.encode(), self.key, "ES256", {"kid": self.key_id})
