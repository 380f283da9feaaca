"""Loopback stand-ins for a webhook and for W&B's server, and a reader of TensorBoard logs."""

import gzip
import json
import re
import threading
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Content-Encoding") == "gzip":
            body = gzip.decompress(body)
        status, answer = self.server.service.answer(self.path, body)
        content = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_PUT = do_POST  # noqa: N815

    def log_message(self, *_):
        pass


@contextmanager
def serving(service):
    """Answer with `service.answer(path, body)`, at `service.address`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.service, service.address = service, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield service
        finally:
            server.shutdown()


class Hook:
    def __init__(self, status=200):
        self.status, self.received, self.may_answer = status, [], threading.Event()
        self.may_answer.set()

    def answer(self, path, body):
        self.received.append(json.loads(body))
        self.may_answer.wait()
        return self.status, {}


class WandbServer:
    """Enough of the protocol for the real client to create, resume and fill runs."""

    def __init__(self):
        self.runs = defaultdict(dict)  # what the client said of each run, by id
        self.history = defaultdict(list)  # every row received, so a doubled one shows
        self.summaries = defaultdict(dict)
        self.exit_codes = {}
        self.alerts, self.uploads, self.paths = [], [], []
        self.refusing = False
        self.refused_names = set()  # of runs that it will not create or change
        self.deleted = set()  # ids
        self.conflicts = 0  # requests for one of those

    def environment(self):
        return {
            "WANDB_BASE_URL": self.address,
            "WANDB_API_KEY": "0" * 40,
            "WANDB_ERROR_REPORTING": "false",
            "WANDB_X_FILE_STREAM_TRANSMIT_INTERVAL": "0.1",
            "WANDB_X_STATS_COREWEAVE_METADATA_BASE_URL": f"{self.address}/metadata",
        }

    def ids(self):
        return {run["displayName"]: key for key, run in self.runs.items()}

    def delete(self, name):
        self.deleted.add(key := self.ids()[name])
        del self.runs[key]

    def answer(self, path, body):
        self.paths.append(path)
        if self.refusing:
            return 403, {"errors": [{"message": "permission denied"}]}
        if path == "/graphql":
            request = json.loads(body)
            operation = re.search(r"(?:query|mutation) (\w+)", request["query"])[1]
            given = request.get("variables") or {}
            if operation == "UpsertBucket" and given.get("name") in self.deleted:
                self.conflicts += 1
                text = f"run {given['name']} was previously created and deleted; try a new run id"
                return 409, {"errors": [{"message": text}]}
            if operation == "UpsertBucket" and given.get("displayName") in self.refused_names:
                return 400, {"errors": [{"message": "bad request"}]}
            return 200, {"data": self._graphql(operation, given)}
        if path.endswith("/file_stream"):
            self._stream(path.split("/")[-2], json.loads(body))
        elif path.startswith("/upload/"):
            self.uploads.append(path.removeprefix("/upload/"))
        return 200, {}

    def _stream(self, run, request):
        for name, chunk in request.get("files", {}).items():
            if name == "wandb-history.jsonl":
                self.history[run] += map(json.loads, chunk["content"])
            elif name == "wandb-summary.json":
                self.summaries[run] = json.loads(chunk["content"][-1])
        if request.get("complete"):
            self.exit_codes[run] = request.get("exitcode", 0)

    def _graphql(self, operation, given):
        if operation == "UpsertBucket":
            key = given.get("name") or given["id"]
            self.runs[key] |= {name: value for name, value in given.items() if value is not None}
            project = {"id": "p", "name": self.runs[key]["project"], "entity": {"name": "team"}}
            bucket = {"id": key, "name": key, "project": project}
            bucket["displayName"] = self.runs[key]["displayName"]
            return {"upsertBucket": {"bucket": bucket}}
        if operation == "RunResumeStatus" and (key := given["name"]) in self.runs:
            bucket = {
                "id": key,
                "name": key,
                "config": self.runs[key].get("config", "{}"),
                "wandbConfig": '{"t": 1}',
                "summaryMetrics": json.dumps(self.summaries[key]),
                "historyLineCount": len(self.history[key]),
                "historyTail": json.dumps([json.dumps(row) for row in self.history[key][-1:]]),
                "eventsLineCount": 0,
                "eventsTail": "[]",
                "logLineCount": 0,
            }
            return {"model": {"bucket": bucket}}
        if operation == "Runs" and self.runs:
            edges = [
                {
                    "node": {
                        "id": key,
                        "name": key,
                        "projectId": "1",
                        "state": "finished",
                        "sweepName": None,
                    },
                    "cursor": key,
                }
                for key in self.runs
            ]
            page = {"edges": edges, "pageInfo": {"endCursor": None, "hasNextPage": False}}
            return {
                "project": {
                    "internalId": "1",
                    "runCount": len(edges),
                    "readOnly": False,
                    "runs": page,
                }
            }
        if operation == "CreateRunFiles":
            files = [
                {"name": name, "uploadUrl": f"{self.address}/upload/{given['run']}/{name}"}
                for name in given["files"]
            ]
            return {"createRunFiles": {"runID": given["run"], "uploadHeaders": [], "files": files}}
        if operation == "CreateArtifact":  # a table's copy: say that the server has it already
            sequence = {"latestArtifact": {"id": "a"}}
            artifact = {"id": "a", "state": "COMMITTED", "artifactSequence": sequence}
            return {"createArtifact": {"artifact": artifact}}
        if operation == "NotifyScriptableRunAlert":
            self.alerts.append(given)
        viewer = {"id": "v", "entity": "team", "username": "team", "flags": "{}"}
        return {"viewer": viewer, "project": None}


def scalars(folder):
    """Every value in the folder's event files as (step, value) by tag, with none purged."""
    found = defaultdict(list)
    for file in sorted(folder.glob("events.out.tfevents.*")):
        for event in LegacyEventFileLoader(str(file)).Load():
            for value in event.summary.value:
                found[value.tag].append((event.step, value.simple_value))
    return dict(found)
