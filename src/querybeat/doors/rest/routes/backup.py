"""A backup of the node's embedded stores."""

import os
from collections.abc import Iterator
from typing import IO

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from querybeat.doors.rest.common import Me
from querybeat.service.admin import backup

router = APIRouter(tags=["operations"])

_CHUNK_BYTES = 1024 * 1024


@router.post("/backup", response_class=StreamingResponse)
def take_backup(caller: Me) -> StreamingResponse:
    """A zip file for `querybeat restore`."""
    packed = backup.take(caller)
    headers = {
        "Content-Length": str(os.fstat(packed.fileno()).st_size),
        "Content-Disposition": 'attachment; filename="querybeat-backup.zip"',
    }
    return StreamingResponse(_chunks(packed), media_type="application/zip", headers=headers)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk
