import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import polars as pl
import pytest

import hetenv
from hetenv.traffic.download import PAGE_ROWS, DownloadError, download
from hetenv.traffic.sites import site_path
from tests.processes import killed_once, started
from tests.traffic_files import assert_same_traffic, load, ngsim, small, street


class Socrata(BaseHTTPRequestHandler):
    """As documented: 1,000 rows unless asked for more, no order unless asked for one, and 429 when throttling."""

    def do_GET(self):
        query = dict(parse_qsl(urlsplit(self.path).query))
        self.server.queries.append(query)
        self.server.tokens.append(self.headers.get("X-App-Token"))
        fault = self.server.faults.get(len(self.server.queries), self.server.faults.get("rest"))
        if fault == "silent":
            self.rfile.read()  # until the client is gone
            return
        if isinstance(fault, str) and fault.startswith("http"):
            self.send_response(302)
            self.send_header("Location", f"{fault}?{urlsplit(self.path).query}")
            self.end_headers()
            return
        if fault == "echo":
            self.send_response(403)
            self.end_headers()
            self.wfile.write(f"Invalid token {self.server.tokens[-1]}".encode())
            return
        rows = self.server.table
        if "$where" in query:
            rows = rows.filter(pl.format("location='{}'", "location") == query["$where"])
        if query.get("$select") == "count(*)":
            rows = pl.DataFrame({"count": [len(rows)]})
        elif query.get("$order") != ":id":
            rows = rows.sample(fraction=1, shuffle=True)
        rows = rows.slice(int(query.get("$offset", 0)), int(query.get("$limit", 1000)))
        body = (rows[:-1] if fault == "short" else rows).write_csv(quote_style="always").encode()
        self.send_response(fault if isinstance(fault, int) else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Socrata) as server:
        sites = (ngsim(small()).rename(str.lower).with_columns(location=pl.lit(site)) for site in ("us-101", "i-80"))
        server.table, server.queries, server.tokens, server.faults = pl.concat(sites), [], [], {}
        server.url = f"http://127.0.0.1:{server.server_port}/resource/8ect-6jqj.csv"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("HETENV_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.delenv("SOCRATA_APP_TOKEN", raising=False)
    with serving() as server:
        yield server


def test_it_pages_and_retries(server, tmp_path):
    with pytest.raises(FileNotFoundError, match="hetenv data get us-101"):
        hetenv.load_traffic("us-101")
    server.faults = {1: 503, 3: 429, 4: "cut", 6: "short", 7: 202}
    steps = []
    download("us-101", server.url, lambda *step: steps.append(step), page_rows=300, backoff=0)
    assert len(steps) > 2 and steps[-1] == (len(small()),) * 2
    assert_same_traffic(hetenv.load_traffic("us-101"), load(small(), tmp_path))


def test_an_interrupted_download_leaves_no_file_and_resumes(server):
    server.faults = {1: None, 2: None, 3: None, "rest": 500}
    with pytest.raises(DownloadError, match=r"500.*resume"):
        download("us-101", server.url, page_rows=300, backoff=0)
    assert not site_path("us-101").exists()
    server.faults, server.queries = {}, []
    assert len(pl.read_parquet(download("us-101", server.url, page_rows=300))) == len(small())
    assert server.queries[1]["$offset"] == "600"


def test_a_refusal_is_not_retried(server):
    server.faults = {"rest": 403}
    with pytest.raises(DownloadError, match="403"):
        download("us-101", server.url)
    assert len(server.queries) == 1


def test_the_command(server, command):
    assert "--traffic i-80" in command("data", "get", "I-80", "--url", server.url)
    assert f"{len(small()):,} rows" in command("data", "info", "i-80")


def test_the_command_loses_nothing_to_a_kill_or_a_full_disk(server, command, tmp_path):
    server.table = pl.concat([server.table] * (PAGE_ROWS // len(small()) + 2))
    arguments, server.faults = ("data", "get", "us-101", "--url", server.url), {3: "silent"}
    killed_once(started(*arguments, folder=tmp_path), lambda: len(server.queries) == 3)
    (page,) = (tmp_path / "data").rglob("*.parquet")
    for most_bytes in (500, page.stat().st_size // 4 * 3):  # too little for the last page, then for the whole
        said = started(*arguments, folder=tmp_path, most_bytes=most_bytes).communicate()[0]
        assert "Error: " in said and "Traceback" not in said and not site_path("us-101").exists()
    command(*arguments)
    assert [query.get("$offset") for query in server.queries].count("0") == 1
    assert pl.read_parquet(site_path("us-101")).height == server.table.height // 2


def test_tgsim_s_sites_are_whole_resources(server, command):
    def info(site, table, **others):
        server.table = table.select("id", "time", xloc_kf="x", yloc_kf=-pl.col("y"), lane_kf=1, **others)
        command("data", "get", site, "--url", server.url)
        return json.loads(command("data", "info", site, "--json"))

    codes = pl.col("kind").replace_strict({"pedestrian": 0, "bicycle": 1, "car": 3, "bus": 6})
    facts = info("foggy-bottom", street(), speed_kf_x=0, speed_kf_y=0, type_most_common=codes)
    assert (facts["scene"], facts["kinds"]) == ("urban", {"car": 1, "bus": 1, "bicycle": 1, "pedestrian": 6})
    sizes = {"length_smoothed": "length", "width_smoothed": "width", "type_most_common": 3}
    facts = info("i-395", small(), speed_kf=pl.lit(None, float), acceleration_kf=0, **sizes)
    assert (facts["layout"], facts["scene"], list(facts["kinds"])) == ("TGSIM-I-395", "road", ["bus"])
    assert not any("$where" in query for query in server.queries) and not any(server.tokens)


def test_the_app_token_goes_to_its_own_server_alone(server, command, monkeypatch, tmp_path):
    with serving() as other:
        server.faults = {1: server.url, 3: other.url}
        said = command("data", "get", "i-80", "--url", server.url, "--app-token", "made-up-1")
    assert server.tokens == ["made-up-1"] * 3 and other.tokens == [None] and "made-up" not in said
    assert not any(b"made-up" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    monkeypatch.setenv("SOCRATA_APP_TOKEN", "made-up-2\n")
    server.faults = {"rest": "echo"}
    with pytest.raises(DownloadError, match=r"Invalid token \[token\] Check the app token"):
        download("us-101", server.url)
    with pytest.raises(ValueError, match=r"^An app token has no blanks"):
        download("us-101", server.url, app_token="made\nup")
    assert server.tokens[3:] == ["made-up-2"]
