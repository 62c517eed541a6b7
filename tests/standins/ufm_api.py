# SPDX-License-Identifier: GPL-3.0-or-later
"""UFM's REST API over TLS on a loopback port, after NVIDIA's guide and the quirks that its clients note.

A partition that does not exist is 200 with {}. Members and options are not listed at once. Removing the last member
deletes a partition. A port that is not on the fabric fails the whole request. Every POST sets `ip_over_ib`.
"""

import base64
import json
import re
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

USER, PASSWORD, TOKEN = "admin", "pä ss:w0rd-secret", "t0ken-secret-GR7RWqD5"
QOS = {"mtu_limit": 2, "service_level": 0, "rate_limit": 2.5}
SPEEDS = ["SDR", "EDR", "HDR"]


class Refused(Exception):
    pass


def certificate(directory):
    """For localhost, and signed by itself as a new UFM's is."""
    files = directory / "ufm.pem", directory / "ufm.key"
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", files[1]]
    name = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    subprocess.run(["openssl", "req", "-x509", *key, *name, "-out", files[0]], check=True, capture_output=True)
    return files


class Ufm:
    """`faults` answer the next requests: a status with its headers and body, or an Event to wait for."""

    def __init__(self, directory, version="6.22.1-7"):
        self.version, self.on_change = version, lambda: None
        self.partitions = {"0x7fff": {"partition": "management", "ip_over_ib": True, "guids": {}, "qos_conf": QOS}}
        self.systems, self.ports, self.links, self.alarms = [], [], [], []
        self.requests, self.faults, self.deleted = [], [], []
        self.adds_only_full_members = False
        self.ca_path, key = certificate(directory)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.ca_path, key)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), type("Bound", (Handler,), {"ufm": self}))
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = f"https://localhost:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()

    def variables(self):
        return {"ufm_url": self.url, "ufm_token": TOKEN, "ufm_ca_path": str(self.ca_path)}

    def changes(self):
        """The requests that were not reads, since the last call."""
        found, self.requests = [each for each in self.requests if each[0] != "GET"], []
        return found

    def members(self, pkey):
        return {f"0x{guid}": member["membership"] for guid, member in self.partitions[pkey]["guids"].items()}

    def switch(self, name, guid, firmware="27.2012.1010"):
        system = {"guid": f"{guid:016x}", "system_name": name, "type": "switch", "model": "MQM8700", "ip": "0.0.0.0"}
        self.systems.append(system | {"fw_version": firmware, "sm_mode": "noSM"})
        return self.systems[-1]

    def host(self, name, guids, switch=None, manager="noSM"):
        """Its system has the GUID of its first port, which links also give in place of a later port's."""
        system = {"guid": guids[0][2:], "system_name": name, "type": "host", "model": "Computer", "fw_version": "N/A"}
        self.systems.append(system | {"sm_mode": manager})
        for rail, guid in enumerate(guids):
            near = self._port(system, guid[2:], 1, f"{name} mlx5_{rail}")
            if switch:
                self.cable(near, switch)

    def cable(self, near, switch):
        """`near` is a port, or a switch."""
        ends = [each if "number" in each else self._switch_port(each) for each in (near, switch)]
        link = {"width": "4x", "name": ":".join(end["name"] for end in ends)}
        for side, end in zip(("source", "destination"), ends, strict=True):
            link |= {f"{side}_guid": end["systemID"], f"{side}_port": str(end["number"])}
        self.links.append(link)

    def _switch_port(self, switch):
        number = 1 + sum(port["systemID"] == switch["guid"] for port in self.ports)
        return self._port(switch, switch["guid"], number, f"{switch['system_name']}:{number}")

    def _port(self, system, guid, number, description):
        kind = "Switch" if system["type"] == "switch" else "Computer"
        port = {"name": f"{guid}_{number}", "guid": guid, "number": number, "systemID": system["guid"]}
        port |= {
            "description": f"{kind} IB Port",
            "node_description": description,
            "system_name": system["system_name"],
        }
        port |= {"lid": len(self.ports) + 1, "logical_state": "Active", "physical_state": "Link Up"}
        port |= {"active_speed": "HDR", "supported_speed": SPEEDS, "enabled_speed": SPEEDS, "active_width": "4x"}
        self.ports.append(port | {"supported_width": ["1x", "2x", "4x"], "enabled_width": ["1x", "2x", "4x"]})
        return self.ports[-1]

    def partitions_conf(self):
        """For a real opensm."""
        rules = []
        for key, each in self.partitions.items():
            members = (
                ["ALL=full"] if key == "0x7fff" else [f"{guid}={word}" for guid, word in self.members(key).items()]
            )
            flags = f",ipoib,mtu={4 + each['qos_conf']['mtu_limit'] // 4}" * each["ip_over_ib"]
            rules += [f"{each['partition']}={key}{flags} : {', '.join(members)};\n"] * bool(members)
        return "".join(rules)

    def read(self, path, query):
        if path == "/app/ufm_version":
            return {"ufm_release_version": self.version, "opensm": "5.20.0", "plugins": {}}
        if path == "/resources/ports" and "sys_type" in query:
            return [port for port in self.ports if port["description"].startswith(query["sys_type"][0])] or {}
        if path.startswith("/resources/pkeys/"):
            key = path.rpartition("/")[2]
            return self._shown(key, query) if key in self.partitions else {}
        if path == "/resources/pkeys":
            return {key: self._shown(key, query) for key in self.partitions} if len(query) == 1 else [*self.partitions]
        lists = {"/resources/systems": self.systems, "/resources/ports": self.ports, "/resources/links": self.links}
        return (lists | {"/app/alarms": self.alarms})[path] or {}

    def _shown(self, key, query):
        each = self.partitions[key]
        shown = {"partition": each["partition"], "ip_over_ib": each["ip_over_ib"]}
        if "guids_data" in query:
            shown["guids"] = [{"guid": guid, **member} for guid, member in each["guids"].items()]
        return shown | ({"qos_conf": each["qos_conf"]} if "qos_conf" in query else {})

    def write(self, method, path, body):
        if method == "DELETE" and "/guids/" in path:
            body = {"pkey": path.split("/")[3], "guids": path.rpartition("/")[2].split(",")}
            method, path = "POST", "/actions/remove_guids_from_pkey"
        key = path.rpartition("/")[2] if method == "DELETE" else body["pkey"]
        if not re.fullmatch(r"0x[1-9a-f][0-9a-f]{0,3}", key) or int(key, 16) >= 0x7FFF:
            raise Refused(400, "Invalid pkey")
        release = tuple(map(int, self.version.split(".")[:2]))
        empty = {"partition": f"api_pkey_{key}", "ip_over_ib": True, "guids": {}, "qos_conf": QOS}
        if (method, path) == ("POST", "/resources/pkeys/add") and release >= (6, 15):
            if key in self.partitions or ("partition_name" in body and release < (6, 22)):
                raise Refused(400, "Bad request")
            self.partitions[key] = empty | {"partition": body.get("partition_name", empty["partition"])}
            self.partitions[key] |= {
                "ip_over_ib": body["ip_over_ib"],
                "qos_conf": {n: body.get(n, QOS[n]) for n in QOS},
            }
        elif path == "/resources/pkeys" and method in ("POST", "PUT"):
            self._bind(self._checked(body), self.partitions.setdefault(key, empty), method == "PUT")
        elif (method, path) == ("PUT", "/resources/pkeys/qos_conf"):
            self.partitions[key]["qos_conf"] = {name: body[name] for name in QOS}
        elif (method, path) == ("POST", "/actions/remove_guids_from_pkey"):
            for guid in body["guids"]:
                self.partitions[key]["guids"].pop(guid, None)
            if not self.partitions[key]["guids"]:
                self.deleted.append(self.partitions.pop(key))
        elif (method, path) == ("DELETE", f"/resources/pkeys/{key}"):
            self.deleted.append(self.partitions.pop(key))
        else:
            raise Refused(405, "Method Not Allowed")
        self.on_change()

    def _checked(self, body):
        for guid in set(body["guids"]) - {port["guid"] for port in self.ports}:
            raise Refused(404, f"InfiniBand port {guid} does not exist")
        return body

    def _bind(self, body, partition, whole):
        usual = "full" if self.adds_only_full_members and not whole else body.get("membership", "full")
        words = body.get("memberships") or [usual] * len(body["guids"])
        members = {
            guid: {"membership": word, "index0": body.get("index0", False)}
            for guid, word in zip(body["guids"], words, strict=True)
        }
        partition["guids"] = members if whole else partition["guids"] | members
        partition["ip_over_ib"] = body.get("ip_over_ib", True)


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *words):
        pass

    def answer(self):
        ufm, parts = self.ufm, urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        root, _slash, path = parts.path[1:].partition("/")
        ufm.requests.append((self.command, f"/{path}", body))
        if ufm.faults:
            fault = ufm.faults.pop(0)
            if fault:
                return fault.wait() if isinstance(fault, threading.Event) else self.reply(*fault)
        logins = {"ufmRest": base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode(), "ufmRestV3": TOKEN}
        if self.headers["Authorization"] != f"Basic {logins.get(root)}":
            return self.reply(401 if root in logins else 404, {}, "<html>Unauthorized</html>")
        try:
            if self.command == "GET":
                return self.reply(200, {}, json.dumps(ufm.read(f"/{path}", parse_qs(parts.query))))
            ufm.write(self.command, f"/{path}", body)
            return self.reply(200, {}, "")
        except Refused as refusal:
            return self.reply(refusal.args[0], {}, refusal.args[1])
        except KeyError:
            return self.reply(404, {}, "Not Found")

    def reply(self, status, headers, text):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(text.encode())}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    do_GET = do_POST = do_PUT = do_DELETE = answer
