"""A node's view of who everyone is, kept in memory until the metastore's generation moves."""

from dataclasses import dataclass, field

from querybeat.access import folders, founding
from querybeat.access.principal import Principal, Refusal
from querybeat.access.ranger import Policies, Ranger
from querybeat.access.tokens import token_digest
from querybeat.config import Config
from querybeat.config.home import Home
from querybeat.errors import Denied, Unauthenticated
from querybeat.metastore import Metastore, Transaction, tokens, users
from querybeat.model.folders import Folder
from querybeat.model.user import Directory


@dataclass(frozen=True, slots=True)
class _View:
    directory: Directory
    folders: tuple[Folder, ...] = ()
    ranger: Policies | None = None
    principals: dict[int, Principal] = field(default_factory=dict)


class Access:
    def __init__(self, store: Metastore, config: Config, home: Home) -> None:
        self._store = store
        self._home = home
        self._view = _View(Directory(-1, (), (), (), {}))
        self.ranger: Ranger | None = None
        if config.ranger:
            self.ranger = Ranger(config.ranger, config.namespace, home.path / "ranger", store.clock)

    def set_up(self) -> None:
        """Create the built-in groups and roles and user `admin`, unless some node has."""
        founding.set_up(self._store, self._home)

    def start(self) -> None:
        if self.ranger:
            self.ranger.start()

    def close(self) -> None:
        if self.ranger:
            self.ranger.close()

    token_digest = staticmethod(token_digest)

    def authenticate(self, token: str | None) -> Principal:
        if not token or not token.strip():
            raise Unauthenticated(
                "A token is needed. Send it as X-AUTH-TOKEN, or set QUERYBEAT_TOKEN."
            )
        return self.authenticate_digest(token_digest(token))

    def authenticate_digest(self, digest: str) -> Principal:
        with self._store.read() as tx:
            found = tokens.by_digest(tx, digest)
        if found is None:
            raise Unauthenticated("The token is not known here. Ask an admin for a new one.")
        token, generation = found
        state = token.state(self._store.now())
        if state != "active":
            fix = "Run `querybeat login`" if token.origin else "Ask an admin"
            raise Unauthenticated(f"The token is {state}. {fix} for a new one.")
        try:
            return self._principal(self._view_of(generation), token.user)
        except Denied as error:
            raise Unauthenticated(str(error)) from None

    def directory(self) -> Directory:
        """Users, groups, roles and policies as they are now."""
        return self._current_view().directory

    def principal(self, name: str) -> Principal:
        """By name, id or email, ignoring case. The principal's `name` is the one to store."""
        return self._principal(self._current_view(), name)

    def generation(self, tx: Transaction) -> int:
        return users.generation(tx)

    def principal_at(self, name: str, generation: int) -> Principal:
        """Rights at least as new as `generation`. No I/O unless that has moved."""
        view = self._view
        if view.directory.generation < generation:
            view = self._view_of(generation)
        return self._principal(view, name)

    def _current_view(self) -> _View:
        with self._store.read() as tx:
            generation = users.generation(tx)
        return self._view_of(generation)

    def _view_of(self, generation: int) -> _View:
        view = self._view
        if view.directory.generation != generation:
            with self._store.read() as tx:
                directory = users.directory(tx)
            view = self._view = _View(directory, folders.given(directory, self._home))
        return view

    def _principal(self, view: _View, name: str) -> Principal:
        user = view.directory.users.get(name)
        if user.disabled:
            raise Refusal(f"User '{user.name}' is disabled. An admin can enable them.", user.name)
        if self.ranger and view.ranger is not self.ranger.policies:
            view = self._view = _View(view.directory, view.folders, self.ranger.policies)
        principal = view.principals.get(user.id)
        if principal is None:
            principal = Principal(user, view.directory, view.ranger, view.folders)
            view.principals[user.id] = principal
        return principal
