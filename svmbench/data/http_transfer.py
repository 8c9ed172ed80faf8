"""One HTTP download, with a progress bar, retries of server errors, and messages that name the cause."""

import json
import ssl
import time
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.request import urlopen

from rich.console import Console
from rich.progress import DownloadColumn, Progress

from ..errors import DownloadError
from .limits import MAX_BYTES

SOCKET_TIMEOUT_SECONDS = 20  # per socket operation, not per download
RETRY_DELAYS_SECONDS = (0.5, 2)
MANUAL_DOWNLOAD_ADVICE = "download it elsewhere, and pass its path or put it in the directory $SVMBENCH_DATA"


def download_file(url: str, path: Path) -> None:
    if not url.startswith(("https://", "http://")):
        raise DownloadError(f"{url} is not an http or https URL")
    try:
        with _open_url(url) as response:
            expected_bytes = response.length
            received_bytes = _save_response(response, path)
    except HTTPError as error:
        raise DownloadError(f"{url} returned HTTP {error.code} {_describe_http_error(error)}") from None
    except (OSError, HTTPException) as error:
        raise DownloadError(f"cannot download {url}: {_describe_failure(error)}") from None
    if max(expected_bytes or 0, received_bytes) > MAX_BYTES:
        raise DownloadError(f"{url} exceeds the limit of {MAX_BYTES / 1e9:g} GB")
    if expected_bytes not in (None, received_bytes):
        raise DownloadError(
            f"the download from {url} was truncated after {received_bytes} of {expected_bytes} bytes; try again"
        )


def _open_url(url: str) -> Any:
    for delay in RETRY_DELAYS_SECONDS:
        try:
            return urlopen(url, timeout=SOCKET_TIMEOUT_SECONDS)
        except HTTPError as error:
            if error.code < 500:
                raise
            error.close()
            time.sleep(delay)
    return urlopen(url, timeout=SOCKET_TIMEOUT_SECONDS)


def _save_response(response: Any, path: Path) -> int:
    """Return the number of bytes written. It stops above MAX_BYTES."""
    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), DownloadColumn()
    expected_bytes = response.length
    with (
        path.open("wb") as file,
        Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress,
    ):
        task = progress.add_task(f"downloading {path.name}", total=expected_bytes)
        while max(expected_bytes or 0, file.tell()) <= MAX_BYTES and (block := response.read(2**16)):
            progress.advance(task, file.write(block))
        return file.tell()


def _describe_http_error(error: HTTPError) -> str:
    """OpenML explains an error in JSON. A body in HTML is left out."""
    message = ""
    with error, suppress(OSError, HTTPException, KeyError, TypeError, ValueError):
        body = error.read(10_000)
        is_plain_text = error.headers.get_content_type() == "text/plain" and not body.startswith((b"{", b"<"))
        message = body.decode() if is_plain_text else str(json.loads(body)["error"]["message"])
    message = " ".join("".join(filter(str.isprintable, word)) for word in message.split())[:300]
    advice = "try again later" if error.code >= 500 else "check the data set's name"
    return f"{error.reason}{f' ({message})' if message else ''}; {advice}"


def _describe_failure(error: Exception) -> str:
    cause = error.reason if isinstance(error, URLError) else error
    if isinstance(cause, ssl.SSLCertVerificationError):
        return (
            f"the server's TLS certificate failed verification ({cause.verify_message}); "
            f"set SSL_CERT_FILE to its issuer's certificate, or {MANUAL_DOWNLOAD_ADVICE}"
        )
    if isinstance(cause, ssl.SSLError):
        return f"the TLS connection failed ({cause.reason or cause}); {MANUAL_DOWNLOAD_ADVICE}"
    return f"{cause}; if you are offline, {MANUAL_DOWNLOAD_ADVICE}"
