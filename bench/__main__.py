import argparse
import os
import platform
import sys
import time
import traceback

from bench import (
    burst,
    catch_up,
    command_line,
    definitions,
    embedded,
    lateness,
    loads,
    scale,
    sharing,
    soak,
    system_tables,
    views,
    waiting,
)
from bench.site import Site

PARTS = {
    "burst": burst.measure,
    "lateness": lateness.measure,
    "catch-up": catch_up.measure,
    "sharing": sharing.measure,
    "scale": scale.measure,
    "definitions": definitions.measure,
    "waiting": waiting.measure,
    "embedded": embedded.measure,
    "views": views.measure,
    "loads": loads.measure,
    "system-tables": system_tables.measure,
    "soak": soak.measure,
    "cli": command_line.measure,
}


def run_part(name: str) -> bool:
    """Whether it ran to its end. A fault is printed, so that the other parts can go on."""
    print(f"\n{name} (load {os.getloadavg()[0]:.1f})", flush=True)
    began = time.monotonic()
    try:
        with Site() as site:
            for figure in PARTS[name](site):
                print(figure, flush=True)
    except Exception:
        traceback.print_exc()
        print(f"{name} FAILED after {time.monotonic() - began:.0f} s", flush=True)
        return False
    print(f"{name} took {time.monotonic() - began:.0f} s", flush=True)
    return True


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench")
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    names = parser.parse_args().parts or list(PARTS)
    if unknown := [name for name in names if name not in PARTS]:
        parser.error(f"unknown part {unknown[0]}; choose from {', '.join(PARTS)}")

    print(f"{os.cpu_count()} cores, Python {platform.python_version()}")
    began = time.monotonic()
    failed = [name for name in names if not run_part(name)]
    print(f"\nIn all, {(time.monotonic() - began) / 60:.1f} minutes", flush=True)
    if failed:
        sys.exit(f"These parts failed: {', '.join(failed)}")


main()
