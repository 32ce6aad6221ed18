"""Runs that a test claims and ends itself, in an order of its choice."""

from querybeat.model.run import Ending, RunState
from querybeat.model.shares import Shares
from querybeat.scheduler.runs import claim, settler
from querybeat.scheduler.runs.sharing import Room, Sharing
from querybeat.scheduler.slots import planner
from tests.support.network import eventually


def claim_ready(tx, site, count, now=None):
    """As a node with so many free workers would."""
    now, room = now or site.store.now(), Room(Shares(count, 0), waiting=count)
    return claim.take(tx, site, Sharing(site).choose(tx, room, now), now)


def take_runs(rig, count):
    """Claim what is due, and leave it unexecuted."""
    site = rig.node.context
    with site.store.write() as tx:
        planner.plan(tx, site.namespace, site.store.now())
        return [held.run for held in claim_ready(tx, site, count)]


def look_at_inputs(rig):
    """A run whose inputs are there is left in the queue."""
    watcher = rig.node.scheduler.watcher
    watcher.step()
    eventually(lambda: not watcher.busy, every=0.001)


def succeed(rig, run, result):
    site = rig.node.context
    with site.store.write() as tx:
        ending = Ending(run=run, state=RunState.SUCCEEDED, result=result)
        assert settler.settle(tx, site.config, [ending], site.store.now())
    rig.node.scheduler.courier.step()
    rig.node.scheduler.courier.wait_idle()
