# SPDX-License-Identifier: GPL-3.0-or-later
"""Requests to UFM's REST API. No secret gets into a message, and no redirect is followed."""

import base64
import http.client
import json
import re
import socket
import ssl
import time
from itertools import islice
from typing import Any, Dict, Optional
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit

from ansible.module_utils.urls import open_url

from .._system.errors import Failure
from .._typing import TypedDict

LARGEST_REPLY, BLOCK = 1 << 29, 1 << 20
# The pauses before a read is tried again. A change is never sent twice: the next run starts from what UFM then has.
PAUSES = (1.0, 3.0)
BUSY = (429, 502, 503, 504)
STANDBY = "On an HA pair only the master runs UFM: give the pair's virtual address. Else start UFM, or wait for it"

# The options that both modules take.
OPTIONS: Dict[str, Dict[str, object]] = {
    "url": {"type": "str", "required": True},
    "username": {"type": "str"},
    "password": {"type": "str", "no_log": True},
    "token": {"type": "str", "no_log": True},
    "validate_certs": {"type": "bool", "default": True},
    "ca_path": {"type": "path"},
    "timeout": {"type": "float", "default": 120},
}


class Access(TypedDict):
    url: str
    username: Optional[str]
    password: Optional[str]
    token: Optional[str]
    validate_certs: bool
    ca_path: Optional[str]
    timeout: float


class UfmError(Failure):
    def __init__(self, message: str, status: Optional[int] = None) -> None:
        super().__init__(message)
        self.status = status


class Unreachable(UfmError):
    """No UFM answers at that address."""


class Unavailable(Unreachable):
    """It may answer in a moment."""


def origin(url: str) -> str:
    """From an address as a browser shows it, or a bare name. The error does not quote it: it may hold a password."""
    url = url.strip()
    try:
        parts = urlsplit(url if "://" in url else "https://" + url)
        usable = (
            parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not re.search(r"[@\s]", url)
        )
    except ValueError:
        usable = False
    if not usable:
        raise UfmError("UFM's URL is malformed, or holds a user name. Write it as https://ufm.example.org.")
    return f"{parts.scheme}://{parts.netloc}" + re.sub(r"/(ufmRest(V\d)?|ufm_web|ufm)(/.*)?$|/+$", "", parts.path)


class Client:
    def __init__(self, access: Access) -> None:
        self.access, self.url = access, origin(access["url"])
        self._token = (access["token"] or "").strip()
        if bool(self._token) == bool(access["password"]) or not (self._token or access["username"]):
            raise UfmError(f"UFM at {self.url} needs a username with a password, or else a token. Give one of the two.")
        if not re.fullmatch(r"[!-~]*", self._token):
            raise UfmError("The token for UFM holds a space or a line break. Give the access_token alone.")
        pair = f"{access['username']}:{access['password']}"
        self._credential = self._token or base64.b64encode(pair.encode()).decode()

    def get(self, path: str) -> Any:
        for pause in PAUSES:
            try:
                return self.send("GET", path)
            except Unavailable:
                time.sleep(pause)
        return self.send("GET", path)

    def send(self, method: str, path: str, body: object = None) -> Any:
        """The reply's JSON. What answers a change is not read: the caller looks at the result."""
        # A token goes after the word Basic as it is, and to a root of its own.
        address = f"{self.url}/{'ufmRestV3' if self._token else 'ufmRest'}{path}"
        try:
            with open_url(
                address,
                method=method,
                data=None if body is None else json.dumps(body),
                headers={"Authorization": "Basic " + self._credential, "Content-Type": "application/json"},
                timeout=self.access["timeout"],
                validate_certs=self.access["validate_certs"],
                ca_path=self.access["ca_path"],
                follow_redirects="none",
                use_netrc=False,
            ) as reply:
                text = b"".join(islice(iter(lambda: reply.read(BLOCK), b""), LARGEST_REPLY // BLOCK + 1))
        except HTTPError as error:
            raise self._refusal(error, f"{method} {path}") from None
        except (OSError, http.client.HTTPException) as error:
            raise self._silence(error.reason if isinstance(error, URLError) else error, method) from None
        if len(text) > LARGEST_REPLY:
            raise UfmError(f"UFM at {self.url} answers {path} with over {LARGEST_REPLY >> 20} MiB, which is not read.")
        try:
            return json.loads(text.decode("utf-8", "replace") or "{}") if method == "GET" else None
        except (ValueError, RecursionError):
            raise UfmError(f"{self.url} does not answer {path} with JSON. Check that it is UFM's address.") from None

    def _refusal(self, error: HTTPError, request: str) -> UfmError:
        at, status = f"UFM at {self.url}", error.code
        if status == 401 and self._token:
            return UfmError(f"{at} does not take the token: it has expired, or was revoked. Create a new one.", status)
        if status == 401:
            return UfmError(f"{at} does not take the password of {self.access['username']}. Correct either.", status)
        if status == 403:
            return UfmError(f"{at} does not allow this account {request}. Use one with the rights for it.", status)
        if 300 <= status < 400:
            target = self._hidden(re.sub(r"\?.*|//[^/]*@", "", error.headers.get("Location", "")))
            reason = "A redirect is not followed, as it would pass the secret on. Give UFM's own address"
            return UfmError(f"{at} redirects to {target}. {reason}.", status)
        if status in BUSY:
            advice = "Try again later" if status == 429 else f"It may be a standby. {STANDBY}"
            return Unavailable(f"The web server of {at} answers {request} with {status}. {advice}.", status)
        said = " ".join(self._hidden(error.read(1 << 16).decode("utf-8", "replace")).split())[:300]
        return UfmError(f"{at} refuses {request} with {status}: {said or 'it gives no reason'}", status)

    def _silence(self, error: object, method: str) -> UfmError:
        at, doubt = f"UFM at {self.url}", "" if method == "GET" else " The change may have been made: run again."
        if isinstance(error, socket.timeout):
            return Unreachable(
                f"{at} timed out after {self.access['timeout']:g} s. Check the route, or wait longer.{doubt}"
            )
        if isinstance(error, (ssl.SSLError, ssl.CertificateError)) and re.search(
            r"(?i)certificate|hostname", str(error)
        ):
            remedy = "Give its authority's certificate as ca_path, and use the name that it was issued for"
            return UfmError(f"The certificate of {at} is not trusted: {error}. {remedy}.")
        if isinstance(error, ConnectionRefusedError):
            return Unavailable(f"{at} refuses the connection, as a standby may. {STANDBY}.")
        kind = Unavailable if isinstance(error, (ConnectionError, http.client.HTTPException)) else Unreachable
        return kind(f"{at} cannot be reached: {self._hidden(str(error))}. Check the address and ca_path.{doubt}")

    def _hidden(self, text: str) -> str:
        for secret in filter(None, (self._credential, self.access["password"])):
            text = text.replace(secret, "********")
        return text
