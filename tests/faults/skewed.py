"""A node that runs under libfaketime: `python -m tests.faults.skewed serve ...`."""

import select
import time

from querybeat.doors.cli.main import main

if __name__ == "__main__":
    # libfaketime makes the call behind Python's own sleep fail with EINVAL.
    time.sleep = lambda seconds: select.select([], [], [], seconds)
    main()
