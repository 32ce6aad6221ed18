"""Puts a backup into a home folder where no node runs, with every schedule paused."""

import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from pydantic import ValidationError

from querybeat.access import founding
from querybeat.config import Config, loading
from querybeat.config.home import Home
from querybeat.errors import Invalid
from querybeat.metastore import (
    Metastore,
    Transaction,
    audit,
    backfills,
    migrations,
    nodes,
    overview,
    runs,
    schedules,
)
from querybeat.model.filters import RunFilter
from querybeat.model.run import Run, RunState
from querybeat.model.user import ADMIN
from querybeat.scheduler.runs import reruns, settler, verdict
from querybeat.service.admin import channel_keys
from querybeat.service.admin.backup import MANIFEST, METASTORE, Manifest
from querybeat.service.schedules.schedules import RESTORED
from querybeat.storage.drafts import draft_folder

_JOURNALS = ("-wal", ".wal")  # SQLite's and DuckDB's. A stray one would be replayed on the copy.


@dataclass(frozen=True, slots=True)
class Restored:
    taken_at: datetime | None
    paused: int
    lost: int
    warning: str | None


def restore(home: Home, backup: Path | None) -> Restored:
    """Without a backup, it only makes safe a PostgreSQL metastore that pg_restore has filled."""
    config = loading.load(home)
    with _explained(backup), ExitStack() as stack:
        home.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        manifest, drafts = None, {}
        if backup:
            archive = stack.enter_context(ZipFile(backup))
            manifest = Manifest.model_validate_json(archive.read(MANIFEST))
            for entry, target in _targets(config, manifest, home).items():
                drafts[target] = stack.enter_context(_unpacked(archive, entry, target))
        elif config.metastore.startswith("sqlite"):
            raise Invalid("Name the backup file. Only a PostgreSQL metastore needs none.")

        # The files get their names last, so that no node can start on schedules not yet paused.
        draft = drafts.get(file_of(config.metastore))
        with closing(Metastore(f"sqlite:///{draft}" if draft else config.metastore)) as store:
            paused, lost = make_safe(store, config, "backup.restore")
            founding.recover_admin(store, home)
            unreadable = channel_keys.update(store, config)
        for target, draft in drafts.items():
            draft.replace(target)
    warning = channel_keys.without_key(unreadable) if unreadable else None
    return Restored(manifest.taken_at if manifest else None, paused, lost, warning)


@contextmanager
def _explained(backup: Path | None) -> Iterator[None]:
    try:
        yield
    except (BadZipFile, KeyError, ValidationError, zlib.error, EOFError):
        raise Invalid(
            f"{backup} is damaged, or was not made by `querybeat backup` of this release or an "
            "earlier one. Nothing was restored."
        ) from None
    except OSError as error:
        raise Invalid(f"Cannot restore: {error}.") from None


def file_of(url: str) -> Path:
    return Path(url.partition(":///")[2])


def _targets(config: Config, manifest: Manifest, home: Home) -> dict[str, Path]:
    """Where the configuration expects each entry, with the metastore last."""
    mend = f"Put the old node's querybeat.toml in {home.path} first."
    if manifest.namespace != config.namespace:
        raise Invalid(f"The backup is of namespace '{manifest.namespace}'. {mend}")
    if manifest.has_metastore != config.metastore.startswith("sqlite"):
        kind = "SQLite" if manifest.has_metastore else "PostgreSQL"
        raise Invalid(f"The backup is of a node with a {kind} metastore. {mend}")
    targets = {}
    for name, entry in manifest.warehouses.items():
        cluster = config.clusters.get(name)
        if cluster is None or not cluster.url.startswith("duckdb:"):
            raise Invalid(f"The backup has the embedded cluster '{name}'. {mend}")
        targets[entry] = file_of(cluster.url)
    if manifest.has_metastore:
        targets[METASTORE] = file_of(config.metastore)
    for target in targets.values():
        for path in (target, *(Path(f"{target}{ending}") for ending in _JOURNALS)):
            if path.exists():
                raise Invalid(
                    f"{path} exists, and a restore overwrites nothing. "
                    "Stop its node and move it away, or give another --home."
                )
    return targets


@contextmanager
def _unpacked(archive: ZipFile, entry: str, target: Path) -> Iterator[Path]:
    """A draft beside the target, which is removed unless it has been renamed by then."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with draft_folder(target.parent) as folder:
        draft = folder / f"draft-{target.name}"
        draft.touch(mode=0o600)
        with archive.open(entry) as packed, draft.open("wb") as file:
            shutil.copyfileobj(packed, file)
            file.flush()
            os.fsync(file.fileno())
        yield draft


def make_safe(store: Metastore, config: Config, action: str) -> tuple[int, int]:
    """Returns how many schedules it paused, and how many runs it marked as lost."""
    migrations.upgrade(store)
    store.follow_server_clock()
    with store.write() as tx:
        now = store.now()
        namespaces = {config.namespace, *overview.namespaces(tx)}
        for node in (each for name in namespaces for each in nodes.all_in(tx, name)):
            if store.is_postgres and node.alive_until >= now:
                raise Invalid(
                    f"Node {node.name} is using this metastore. "
                    "Stop every node, wait for lease_seconds, and try again."
                )
            nodes.remove(tx, node.name)
        paused = schedules.pause_all(tx, RESTORED, now)
        for namespace in namespaces:
            while part := backfills.next_part(tx, namespace, None):
                reruns.queue_part(tx, namespace, part, now)
        runs.mark_restored(tx)
        lost = sum(_doubt_runs(tx, config, namespace, now) for namespace in namespaces)
        audit.append(tx, at=now, user=ADMIN, door="cli", action=action, target=config.namespace)
    return paused, lost


def _doubt_runs(tx: Transaction, config: Config, namespace: str, now: datetime) -> int:
    """A pause does not hold runs that exist. Live ones are left to the rescue at the next start."""
    not_begun = RunFilter(namespace=namespace, states=[RunState.WAITING, RunState.QUEUED])
    verdicts = [
        verdict.after_restore(run, covered=_may_be_covered(run, config))
        for run in runs.matching(tx, not_begun)
    ]
    return len(settler.settle(tx, config, list(filter(None, verdicts)), now))


def _may_be_covered(run: Run, config: Config) -> bool:
    """Only an engine can tell of a script, so the worker asks again before each step."""
    for step in run.job.steps[run.step :]:
        cluster = config.clusters.get(step.cluster or run.job.cluster)
        if step.is_process or not (cluster and (cluster.exactly_once or step.is_load)):
            return False
    return True
