"""The first admin and the built-in groups, and the way back in when the token is lost."""

from querybeat.access import tokens
from querybeat.config.home import Home
from querybeat.errors import Invalid
from querybeat.metastore import Metastore, Transaction, audit, users
from querybeat.model.definition import DEFAULT_CLUSTER
from querybeat.model.rights import Right, Rule
from querybeat.model.user import ADMIN, SYSTEM_ADMIN, SYSTEM_USER, UserKind

_BUILT_IN = {
    SYSTEM_ADMIN: (Rule(rights=frozenset({Right.ADMIN})),),
    SYSTEM_USER: (
        Rule(rights=frozenset({Right.READ, Right.CREATE, Right.CLONE})),
        Rule(rights=frozenset({Right.SUBMIT_COMMAND, Right.READ_USERS})),
        Rule(rights=frozenset({Right.USE_CLUSTER}), clusters=(DEFAULT_CLUSTER,)),
    ),
}


def set_up(store: Metastore, home: Home) -> None:
    with store.read() as tx:
        if users.generation(tx) > 0:
            return
    with store.write() as tx:
        users.begin_change(tx, patient=True)
        if users.generation(tx) > 1:
            return  # Another node came first.
        admin_id = users.add_user(tx, ADMIN, None, UserKind.REGULAR, store.now())
        for name, rules in _BUILT_IN.items():
            group_id = users.add_group(tx, name)
            users.set_roles(tx, group_id, [users.add_role(tx, name, rules)])
            if name == SYSTEM_ADMIN:
                users.add_member(tx, group_id, admin_id)
        # Saved before the commit: after a crash in between, the next start begins afresh.
        _save(home, tokens.issue(tx, admin_id, "admin.token", store.now()))


def recover_admin(store: Metastore, home: Home) -> str:
    """Make `admin` an enabled admin again, with a new token in the home folder."""
    with store.write() as tx:
        users.begin_change(tx, patient=True)
        admin_id = _reinstate_admin(tx)
        token = tokens.issue(tx, admin_id, "recovered", store.now())
        audit.append(
            tx, at=store.now(), user=ADMIN, door="cli", action="token.recover", target=ADMIN
        )
        _save(home, token)  # Before the commit: who may not write here gets no token.
    return token


def _reinstate_admin(tx: Transaction) -> int:
    directory = users.directory(tx)
    admin = directory.users.find(ADMIN)
    if admin is None:
        raise Invalid("This metastore has no users yet. Start `querybeat serve` first.")
    group = directory.groups.get(SYSTEM_ADMIN)
    users.set_members(tx, group.id, group.member_ids | {admin.id})
    users.set_disabled(tx, admin.id, False)
    return admin.id


def _save(home: Home, token: str) -> None:
    try:
        home.save_admin_token(token)
    except OSError as error:
        raise Invalid(f"Cannot write {home.admin_token}: {error.strerror}.") from error
