import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import polars as pl
import pytest

import hetenv
from hetenv.traffic.download import PAGE_ROWS, DownloadError, download
from hetenv.traffic.sites import site_path
from tests.processes import killed_once, started
from tests.traffic_files import assert_same_traffic, load, ngsim, small


class Socrata(BaseHTTPRequestHandler):
    """As documented: 1,000 rows unless asked for more, no order unless asked for one, and 429 when throttling."""

    def do_GET(self):
        query = dict(parse_qsl(urlsplit(self.path).query))
        self.server.queries.append(query)
        fault = self.server.faults.get(len(self.server.queries), self.server.faults.get("rest"))
        if fault == "silent":
            self.rfile.read()  # until the client is gone
            return
        rows = self.server.table.filter(pl.format("location='{}'", "location") == query["$where"])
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


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("HETENV_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Socrata) as server:
        sites = (ngsim(small()).rename(str.lower).with_columns(location=pl.lit(site)) for site in ("us-101", "i-80"))
        server.table, server.queries, server.faults = pl.concat(sites), [], {}
        server.url = f"http://127.0.0.1:{server.server_port}/resource/8ect-6jqj.csv"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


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
