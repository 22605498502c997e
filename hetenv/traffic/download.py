"""Download an NGSIM or TGSIM site from its publisher's Socrata API, page by page."""

import io
import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path

import httpx
import polars as pl
import tenacity
from filelock import FileLock

from hetenv import files
from hetenv.settings import unknown
from hetenv.traffic.seen import MAX_ROWS
from hetenv.traffic.sites import SITES, TOKEN_VARIABLE, site_path

PAGE_ROWS = 50_000
_TOKEN_HEADER = "X-App-Token"
_ATTEMPTS = 6
_LONGEST_WAIT = 120.0  # s


class DownloadError(OSError):
    """A download failed. The message says why, and whether to run it again."""


class _TryAgainError(DownloadError):
    retry_after = 0.0


def download(
    site: str,
    url: str | None = None,
    progress: Callable[[int, int], None] | None = None,
    page_rows: int = PAGE_ROWS,
    backoff: float = 1.0,
    app_token: str | None = None,
) -> Path:
    """Fetch what is missing and return the site's file. `progress` is told the rows done and their total.

    Finished pages survive an interruption, and the file appears under its name only when it is whole.
    `url` replaces the publisher's resource. `app_token`, by default the variable `SOCRATA_APP_TOKEN`, lifts Socrata's
    throttling. It goes only to the host of that address, and into no file or message.
    """
    if site.lower() not in SITES:
        raise ValueError(unknown("site", site, SITES))
    token = (os.environ.get(TOKEN_VARIABLE, "") if app_token is None else app_token).strip()
    if not re.fullmatch(r"[!-~]*", token):
        raise ValueError("An app token has no blanks, and only ASCII characters. Copy it again.")
    published, target = SITES[site.lower()], site_path(site.lower())
    url = url or published.url
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_suffix(".lock")), _client(url, token) as client:
        if target.exists():
            return target
        fetch = _fetcher(client, url, {"$where": published.where} if published.where else {}, backoff, token)
        total = _count(fetch)
        # Pages of another total would not line up.
        pages = target.with_suffix(".download") / f"{total}-rows-by-{page_rows}"
        names = [pages / f"{offset}.parquet" for offset in range(0, total, page_rows)]
        for offset, name in zip(range(0, total, page_rows), names, strict=True):
            rows = min(page_rows, total - offset)
            if not name.exists():
                # Socrata keeps no order between pages unless it is asked for one.
                page = fetch({"$order": ":id", "$limit": str(page_rows), "$offset": str(offset)}, rows)
                _store(page.lazy(), name)
            if progress:
                progress(offset + rows, total)
        _store(pl.scan_parquet(names, glob=False), target)
        shutil.rmtree(pages.parent)
    return target


def _client(url: str, token: str) -> httpx.Client:
    def sign(request: httpx.Request) -> None:
        """httpx would carry the header along a redirect to any host."""
        request.headers.pop(_TOKEN_HEADER, None)
        own = httpx.URL(url)
        if token and (request.url.scheme, request.url.netloc) == (own.scheme, own.netloc):
            request.headers[_TOKEN_HEADER] = token

    return httpx.Client(timeout=180, follow_redirects=True, event_hooks={"request": [sign]})


def _store(rows: pl.LazyFrame, path: Path) -> None:
    try:
        with files.atomic(path) as scratch:
            rows.sink_parquet(scratch)
    except (OSError, pl.exceptions.PolarsError) as error:
        raise DownloadError(f"{path} cannot be written: {error}. Run the command again to resume.") from None


def _count(fetch: Callable[[dict[str, str], int], pl.DataFrame]) -> int:
    answer = fetch({"$select": "count(*)"}, 1).item(0, 0)
    if not (answer or "").isdigit() or not 0 < int(answer) <= MAX_ROWS:
        raise DownloadError(f"The publisher counts {answer!r:.60} rows for this site, which cannot be right.")
    return int(answer)


def _fetcher(
    client: httpx.Client, url: str, where: dict[str, str], backoff: float, token: str
) -> Callable[[dict[str, str], int], pl.DataFrame]:
    def wait(retry_state: tenacity.RetryCallState) -> float:
        asked = getattr(retry_state.outcome and retry_state.outcome.exception(), "retry_after", 0.0)
        return float(min(max(asked, backoff * 2 ** (retry_state.attempt_number - 1)), _LONGEST_WAIT))

    @tenacity.retry(
        retry=tenacity.retry_if_exception_type(_TryAgainError),
        stop=tenacity.stop_after_attempt(_ATTEMPTS),
        wait=wait,
        reraise=True,
    )
    def fetch(query: dict[str, str], rows: int) -> pl.DataFrame:
        again = "Run the command again to resume."
        try:
            response = client.get(url, params=where | query)
        except (httpx.UnsupportedProtocol, httpx.InvalidURL) as error:
            raise DownloadError(f"{url} is not an address to download from: {error}") from None
        except httpx.HTTPError as error:
            raise _TryAgainError(f"The download from {url} failed: {error}. {again}") from None
        if response.status_code in (202, 429) or response.is_server_error:
            busy = _TryAgainError(f"The publisher answered {response.status_code} {response.reason_phrase}. {again}")
            busy.retry_after = float(asked) if (asked := response.headers.get("Retry-After", "")).isdigit() else 0.0
            raise busy
        if response.status_code != 200:
            said = response.text.replace(token, "[token]") if token else response.text
            advice = "Check the app token." if token else f"If it wants an app token, set {TOKEN_VARIABLE}."
            raise DownloadError(
                f"The publisher refused with {response.status_code}: {said[:200]}"
                + f" {advice}" * (response.status_code in (401, 403))
            )
        try:
            table = pl.read_csv(io.BytesIO(response.content), infer_schema=False)
        except pl.exceptions.PolarsError:
            raise _TryAgainError(f"The publisher's answer is not CSV. {again}") from None
        if table.height != rows:
            raise _TryAgainError(f"The publisher sent {table.height} rows of {rows}. {again}")
        return table

    return fetch
