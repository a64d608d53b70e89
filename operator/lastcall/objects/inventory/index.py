"""The objects that an audit can see, indexed so that neither a lookup nor a change scans a namespace."""

from collections.abc import Iterable, Iterator, MutableMapping
from operator import attrgetter
from typing import TYPE_CHECKING

from lastcall.model.base import KubeObject
from lastcall.objects.fields.kinds import JOB_KINDS, WORKLOAD_KINDS, trim
from lastcall.objects.inventory.entry import Entry, Location, Origin, Token
from lastcall.objects.inventory.images import Images
from lastcall.objects.inventory.references import Key, key_of, pod_selector, references
from lastcall.objects.inventory.selectors import matches

if TYPE_CHECKING:
    from lastcall.model.history import History

__all__ = ["Entry", "Inventory", "Key", "Location", "Origin", "Token", "View"]

_BY_KEY = attrgetter("key")
_ROLES = ("labelled", "selects")
# Trying every definition of a name for each of its users would take quadratic time.
_MOST_TWINS = 8
# The labels that say which application a selector is meant for.
_NAME_LABELS = ("app", "app.kubernetes.io/name", "k8s-app", "name")


class Inventory:
    def __init__(self, *, live: bool = False) -> None:
        self.live = live
        """The objects are a cluster's: what is absent does not exist, and changes will follow."""
        self.kube_version: tuple[int, int] | None = None
        self.images: Images = lambda _: None
        """What Dockerfiles or registries tell of an image, by its name."""
        self.unread: set[str] = set()
        """Kinds that missing rights hid."""
        self.histories: MutableMapping[Key, History] = {}
        """How each workload's pods last stopped, as the operator saw it."""
        self._filed: dict[Token, dict[Entry, None]] = {}
        self._keys: dict[str, dict[Key, None]] = {}
        # Hashes of tokens take less memory, and a collision costs only a needless audit.
        self._readers: dict[int, set[Key]] = {}
        self._read_by: dict[Key, tuple[int, ...]] = {}
        # Workloads whose next audit replaces the reads on record.
        self._outdated: set[Key] = set()
        # For names that files define more than once: the first few definitions under each folder,
        # from the least deep.
        self._twins: dict[tuple[Key, str], list[Entry]] = {}
        # Workloads that could not be read, by folder too. They keep their neighbours from their twins.
        self._refused: dict[tuple[Key, str], Entry] = {}
        # The keys under each token, without twins. A cache.
        self._distinct: dict[Token, list[Key]] = {}

    def put(self, obj: KubeObject, origin: Origin | None = None) -> set[Key]:
        """Add or replace an object, and return the workloads to audit again.

        Objects from files never replace each other: `staging/` and `prod/` may use the same names.
        """
        obj = trim(obj)
        key = key_of(obj)
        if origin is None and self.get(key) == obj:
            return set()
        touched = self.remove(key) if origin is None else set()
        entry = Entry(key, obj, origin)
        entry.tokens = (key, *self._tokens(entry))
        for token in entry.tokens:
            self._filed.setdefault(token, {})[entry] = None
        self._keys.setdefault(key.kind, {})[key] = None
        self._distinct.clear()
        copies = self._filed[key]
        if len(copies) > 1:
            # The first definition becomes a twin only when the second arrives.
            for twin in copies if len(copies) == 2 else [entry]:
                for path in _paths(twin):
                    twins = self._twins.setdefault((key, path), [])
                    twins.insert(0, twin)
                    if len(twins) > 1 and _depth(twins[1]) < _depth(twin):
                        twins.sort(key=_depth)
                    del twins[_MOST_TWINS:]
        return touched | self._touched_by(entry)

    def note_refused(self, key: Key, origin: Origin) -> None:
        """A file defines this workload in a way that could not be read."""
        entry = Entry(key, {}, origin)
        self._refused.update(((key, path), entry) for path in _paths(entry))

    def remove(self, key: Key) -> set[Key]:
        """Return the workloads to audit again, the removed one among them."""
        touched: set[Key] = set()
        for entry in list(self.filed(key)):
            touched |= self._touched_by(entry)
            for token in entry.tokens:
                del self._filed[token][entry]
                if not self._filed[token]:
                    del self._filed[token]
        self._keys.get(key.kind, {}).pop(key, None)
        self._forget_reads(key)
        return touched

    def entry(self, key: Key) -> Entry | None:
        return next(iter(self.filed(key)), None)

    def get(self, key: Key) -> KubeObject | None:
        entry = self.entry(key)
        return entry.obj if entry else None

    def workloads(self) -> list[Entry]:
        keys = (key for kind in WORKLOAD_KINDS for key in self._keys.get(kind, ()))
        return [entry for key in keys for entry in self.filed(key)]

    def has_workloads(self, namespace: str) -> bool:
        return ("labelled", namespace) in self._filed

    def filed(self, token: Token) -> dict[Entry, None]:
        return self._filed.get(token) or {}

    def near(self, token: Token, subject: Entry) -> Iterable[Entry]:
        """Where files define a name twice, each definition goes with the files nearest to it."""
        filed = self.filed(token)
        return self._nearest_twins(token, subject) if filed and (self._twins or self._refused) else filed

    def _nearest_twins(self, token: Token, subject: Entry) -> Iterator[Entry]:
        filed = self._filed[token]
        if token not in self._distinct:
            self._distinct[token] = list(dict.fromkeys(entry.key for entry in filed))
        for key in self._distinct[token]:
            for entry in self._nearest(key, subject):
                if not self._is_a_twins(entry, subject):
                    if entry in filed:
                        yield entry
                    break

    def _is_a_twins(self, entry: Entry, subject: Entry) -> bool:
        """What lies nearer to a twin of the subject belongs to that twin."""
        if _file(entry) == _file(subject):
            return False
        rivals = [next(self._nearest(subject.key, entry))]
        if self._refused:
            rivals += filter(None, (self._refused.get((subject.key, path)) for path in _paths(entry)))
        return any(
            rival is not subject and _closeness(entry, rival) > _closeness(entry, subject) for rival in rivals
        )

    def deployed_together(self, one: Entry, other: Entry) -> bool:
        """Files that define a name twice hold alternatives, so only one folder surely belongs together."""
        return not self._twins or list(_paths(one))[1:] == list(_paths(other))[1:]

    def _nearest(self, key: Key, to: Entry) -> Iterator[Entry]:
        """A name's definitions, from the nearest on."""
        if (key, "") not in self._twins:
            return iter(self._filed[key])
        return (twin for path in _paths(to) for twin in self._twins.get((key, path), ()))

    def record_reads(self, workload: Key, tokens: Iterable[Token]) -> None:
        """Remember what a workload's audit looked up, found or not: a change there touches it."""
        if workload in self._outdated:
            self._forget_reads(workload)
        # Audits under several profiles look up different things, so their reads add up.
        digests = {*map(hash, tokens), *self._read_by.get(workload, ())}
        self._read_by[workload] = tuple(digests)
        for digest in digests:
            self._readers.setdefault(digest, set()).add(workload)

    def _forget_reads(self, workload: Key) -> None:
        self._outdated.discard(workload)
        for digest in self._read_by.pop(workload, ()):
            self._readers[digest].discard(workload)
            if not self._readers[digest]:
                del self._readers[digest]

    def rarest_labels(self, namespace: str, selector: KubeObject) -> list[tuple[str, ...]]:
        """Labels of which every selected pod has one, chosen so that few other pods do."""
        choices: list[list[tuple[str, ...]]] = [[pair] for pair in selector.get("matchLabels", {}).items()]
        for term in selector.get("matchExpressions", ()):
            if term.get("operator") == "In":
                choices.append([(term.get("key", ""), value) for value in set(term.get("values", ()))])

        def crowd(labels: list[tuple[str, ...]]) -> int:
            return sum(len(self.filed((role, namespace, *pair))) for pair in labels for role in _ROLES)

        return choices[0] if len(choices) == 1 else min(choices, key=crowd, default=[()])

    def _tokens(self, entry: Entry) -> Iterator[Token]:
        kind, namespace, _ = entry.key
        yield from (("points at", target) for target in references(entry.obj))
        if kind in WORKLOAD_KINDS:
            yield from (("labelled", namespace, *pair) for pair in ((), *entry.pod_labels.items()))
        elif kind in JOB_KINDS:
            # A CronJob stands for the Jobs that it makes.
            owners = entry.obj["metadata"].get("ownerReferences", ())
            if all(owner.get("kind") != "CronJob" for owner in owners):
                yield from (("job", namespace, *pair) for pair in ((), *entry.pod_labels.items()))
        elif (selector := pod_selector(entry.obj)) is not None:
            yield from (("names", namespace, *pair) for pair in _names(selector.get("matchLabels", {})))
            yield from (("selects", namespace, *pair) for pair in self.rarest_labels(namespace, selector))

    def _touched_by(self, entry: Entry) -> set[Key]:
        touched = {entry.key} if entry.key.kind in WORKLOAD_KINDS else set()
        if self._readers:
            touched.update(*(self._readers.get(hash(token), ()) for token in entry.tokens))
            self._outdated |= touched
        return touched


class View:
    """The inventory as one workload sees it. It notes every lookup."""

    def __init__(self, inventory: Inventory, subject: Entry) -> None:
        self._inventory = inventory
        self._subject = subject
        self.images = inventory.images
        self.live = inventory.live
        self._found: dict[Token, list[Entry]] = {}
        self.tokens: set[Token] = set()

    def get(self, key: Key) -> Entry | None:
        found = self._lookup(key)
        return found[0] if found else None

    def pointing_at(self, target: Key, *kinds: str) -> list[Entry]:
        found = self._lookup(("points at", target))
        return [entry for entry in found if entry.key.kind in kinds] if found else []

    def selecting(self, labels: dict[str, str]) -> list[Entry]:
        """The Services and disruption budgets that select pods with these labels."""
        namespace = self._subject.key.namespace
        found = [
            entry
            for pair in ((), *labels.items())
            for entry in self._lookup(("selects", namespace, *pair))
            if matches(pod_selector(entry.obj), labels)
        ]
        return sorted(found, key=_BY_KEY)

    def others_selected(self, selecting: Entry) -> Iterator[Entry]:
        """The other workloads behind a Service or budget. Lazy, as there may be thousands."""
        return self._selected("labelled", selecting)

    def jobs_selected(self, selecting: Entry) -> Iterator[Entry]:
        """The Jobs and CronJobs whose pods a Service or budget selects."""
        return self._selected("job", selecting)

    def deployed_with(self, *entries: Entry) -> bool:
        return all(self._inventory.deployed_together(self._subject, entry) for entry in entries)

    def naming(self, labels: dict[str, str]) -> Iterator[Entry]:
        """The Services and budgets whose selectors have the same `app` label, whatever else they have."""
        for pair in _names(labels):
            yield from self._near(("names", self._subject.key.namespace, *pair))

    def _selected(self, role: str, selecting: Entry) -> Iterator[Entry]:
        namespace, selector = selecting.key.namespace, pod_selector(selecting.obj) or {}
        for pair in self._inventory.rarest_labels(namespace, selector):
            for entry in self._near((role, namespace, *pair)):
                if entry.key != self._subject.key and matches(selector, entry.pod_labels):
                    yield entry

    def _near(self, token: Token) -> Iterable[Entry]:
        self.tokens.add(token)
        return self._inventory.near(token, self._subject)

    def _lookup(self, token: Token) -> list[Entry]:
        if token not in self._found:
            self.tokens.add(token)
            self._found[token] = sorted(self._inventory.near(token, self._subject), key=_BY_KEY)
        return self._found[token]


def _names(labels: dict[str, str]) -> Iterator[tuple[str, str]]:
    return ((name, labels[name]) for name in _NAME_LABELS if name in labels)


def _file(entry: Entry) -> str:
    return entry.origin.file if entry.origin else ""


def _paths(entry: Entry) -> Iterator[str]:
    """Its file, and then each folder above it."""
    path = _file(entry)
    yield path
    while path:
        path = path.rpartition("/")[0]
        yield path


def _depth(entry: Entry) -> int:
    return _file(entry).count("/")


def _closeness(one: Entry, other: Entry) -> int:
    return len(set(_paths(one)).intersection(_paths(other)))
