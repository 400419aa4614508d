"""A loopback server with just enough of wandb's API for the real SDK to log runs and pass artifacts."""

import gzip
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, unquote

WHEN = "2026-01-01T00:00:00"


@dataclass
class Version:
    number: int
    facts: dict
    committed: bool = False

    @property
    def aliases(self):
        return [alias["alias"] for alias in self.facts.get("aliases") or []]


@dataclass
class State:
    versions: list = field(default_factory=list)
    files: dict = field(default_factory=dict)
    runs: list = field(default_factory=list)
    history: list = field(default_factory=list)
    operations: list = field(default_factory=list)
    deleted: list = field(default_factory=list)
    broken: str | None = None  # "down" answers 503; "silent" never answers; "uploads" refuses files


class WandbServer(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.state, self.closing = f"http://127.0.0.1:{self.server_port}", State(), threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def link(self, *parts):
        return f"{self.url}/store/" + quote("/".join(map(str, parts)), safe="")

    def manifest(self, number):
        return json.loads(self.state.files[f"{number}/manifest"])

    def answer(self, operation, variables):
        state, given = self.state, variables.get("input") or variables
        state.operations.append(operation)
        match operation:
            case "Viewer" | "GetViewer" | "GetDefaultEntity":
                return {"viewer": {"id": "u", "entity": "me", "username": "me", "flags": "{}", "teams": {"edges": []}}}
            case "ServerFeaturesQuery":
                return {"serverInfo": {"features": []}}
            case "UpsertBucket":
                name = given.get("name") or given["id"]
                state.runs.append(name)
                project = {"id": "p", "name": given.get("project") or "forger", "entity": {"id": "e", "name": "me"}}
                bucket = {"id": name, "name": name, "displayName": name, "project": project}
                return {"upsertBucket": {"inserted": True, "bucket": bucket}}
            case "CreateRunFiles":
                files = [{"name": name, "uploadUrl": self.link("run", name)} for name in given["files"]]
                return {"createRunFiles": {"runID": "r", "uploadHeaders": [], "files": files}}
            case "CreateArtifact":
                state.versions.append(Version(len(state.versions), given))
                made = {"id": str(len(state.versions) - 1), "state": "PENDING"}
                return {"createArtifact": {"artifact": made | {"artifactSequence": {"latestArtifact": None}}}}
            case "CreateArtifactManifest":
                file = {"id": "f", "uploadUrl": self.link(given["artifactID"], "manifest"), "uploadHeaders": []}
                return {"createArtifactManifest": {"artifactManifest": {"id": "m", "file": file}}}
            case "CreateArtifactFiles":
                nodes = [
                    {"uploadUrl": self.link(f["artifactID"], f["name"]), "uploadHeaders": [], "artifact": {"id": "b"}}
                    for f in given["artifactFiles"]
                ]
                return {"createArtifactFiles": {"files": {"edges": [{"node": node} for node in nodes]}}}
            case "CommitArtifact":
                version = state.versions[int(given["artifactID"])]
                version.committed = True
                return {"commitArtifact": {"artifact": {"id": str(version.number), "digest": version.facts["digest"]}}}
            case "ArtifactByID":
                return {"artifact": self._artifact(state.versions[int(given["id"])])}
            case "ArtifactMembershipByName":
                version = self._find(*given["name"].split(":"))
                return {"project": {"artifactCollectionMembership": version and self._membership(version)}}
            case "FetchArtifactManifest":
                return {"artifact": {"currentManifest": {"file": {"directUrl": self.link(given["id"], "manifest")}}}}
            case "GetArtifactMembershipFileUrls":
                number = self._find(given["collection"], given["alias"]).number
                names = self.manifest(number)["contents"]
                files = {
                    "pageInfo": {"__typename": "PageInfo", "hasNextPage": False, "endCursor": None},
                    "edges": [{"node": {"name": name, "directUrl": self.link(number, name)}} for name in names],
                }
                collection = {"__typename": "ArtifactSequence", "artifactMembership": {"files": files}}
                return {"project": {"artifactCollection": collection}}
        return {"project": None, "model": None}

    def _find(self, name, alias):
        for version in reversed(self.state.versions):
            named = version.facts["artifactCollectionName"] == name
            if named and version.committed and alias in (f"v{version.number}", *version.aliases):
                return version
        return None

    def _sequence(self, version):
        project = {"id": "p", "internalId": "p", "name": version.facts["projectName"], "entity": {"name": "me"}}
        return {"__typename": "ArtifactSequence", "name": version.facts["artifactCollectionName"], "project": project}

    def _membership(self, version):
        return {
            "__typename": "ArtifactCollectionMembership",
            "id": "m",
            "versionIndex": version.number,
            "createdAt": WHEN,
            "aliases": [],
            "artifactCollection": self._sequence(version),
            "artifact": self._artifact(version),
        }

    def _artifact(self, version):
        return {
            "__typename": "Artifact",
            "id": str(version.number),
            "artifactSequence": self._sequence(version),
            "versionIndex": version.number,
            "artifactType": {"name": version.facts["artifactTypeName"]},
            "metadata": version.facts.get("metadata") or "{}",
            "digest": version.facts["digest"],
            "state": "COMMITTED",
            "fileCount": len(self.manifest(version.number)["contents"]),
            **{"size": 1, "commitHash": "c", "createdAt": WHEN, "ttlDurationSeconds": -2, "ttlIsInherited": False},
            **{"description": None, "historyStep": None, "updatedAt": None, "tags": [], "aliases": []},
        }


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        content = self.server.state.files.get(self._stored_name())
        self._reply(404 if content is None else 200, content or b"")

    def do_PUT(self):
        body, state = self._body(), self.server.state
        if state.broken == "uploads":
            return self._reply(403, b"")
        state.files[self._stored_name()] = body
        return self._reply(200, b"")

    def do_POST(self):
        body, state = self._body(), self.server.state
        if state.broken == "silent":
            return self.server.closing.wait()
        if state.broken == "down":
            return self._reply(503, b"")
        if self.path.endswith("file_stream"):
            lines = (json.loads(body).get("files") or {}).get("wandb-history.jsonl", {}).get("content", [])
            state.history += map(json.loads, lines)
        if not self.path.startswith("/graphql"):
            return self._reply(200, b"{}")
        request = json.loads(body)
        operation = re.search(r"(?:query|mutation)\s+(\w+)", request["query"])[1]
        if operation == "UpsertBucket" and (name := request["variables"].get("name")) in state.deleted:
            error = {"message": f"run {name} was previously created and deleted; try a new run name"}
            return self._reply(409, json.dumps({"errors": [error]}).encode())
        return self._reply(
            200, json.dumps({"data": self.server.answer(operation, request.get("variables") or {})}).encode()
        )

    def _stored_name(self):
        return unquote(self.path.removeprefix("/store/"))

    def _body(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        return gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body

    def _reply(self, status, content):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
