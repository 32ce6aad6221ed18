"""Saves an answer that may be too big for memory."""

from typing import IO

import httpx

from querybeat.doors.cli.client import Client, Refused
from querybeat.errors import QuerybeatError


class Downloader(Client):
    def save(self, path: str, file: IO[bytes]) -> None:
        """POST to `path`, and write the answer to `file`."""
        try:
            with self._http.stream("POST", path) as response:
                if not response.is_success:
                    response.read()
                    raise Refused(response.status_code, response.json())
                for chunk in response.iter_bytes():
                    file.write(chunk)
        except (httpx.HTTPError, httpx.InvalidURL, ValueError, KeyError, TypeError) as error:
            raise QuerybeatError(
                f"No whole answer came from {self._node_url}: {error}. "
                "Check that `querybeat serve` is running there."
            ) from None
