"""Reading a deployment file, with the flags that override it."""

import os
import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, Field, InstanceOf, ValidationError

from ..core.checks import DEFAULT_SOURCE
from ..core.errors import Problem, Refused
from ..core.profiles import Profile
from ..verifiers import Source, parse_source, source_class
from ..verifiers.credentials import names_ending
from .document import FileModel, Origin, Place, read_document
from .settings import App, BlockRef, Compensate, Review, SecretRef, Settings
from .validation import nearest, problems_of

__all__ = ["App", "BlockRef", "Compensate", "Deployment", "Review", "SecretRef", "load_deployment"]

T = TypeVar("T")


class Deployment(FileModel):
    """Where things are, with every path made absolute."""

    app: App | None = None
    profile: Profile = Profile.STANDARD
    sources: dict[str, InstanceOf[Source] | BlockRef] = {}
    ledger: str | None = Field(default=None, repr=False)
    ledger_env: str | None = None
    ledger_block: str | None = None
    review: Review = Field(default_factory=Review)
    repair: str = "review"
    screenshots: str = "doubtful"
    compensate: dict[str, Compensate] = {}
    certificate: Path | None = None

    @property
    def path(self) -> Path | None:
        return self.origin.path

    @property
    def loaded_sources(self) -> dict[str, Source]:
        """The sources that are at hand, as opposed to blocks that are still to be loaded."""
        return {name: s for name, s in self.sources.items() if isinstance(s, Source)}

    @property
    def names_blocks(self) -> bool:
        """Whether anything in it must be fetched from Prefect."""
        app, sources = self.app or App(), self.loaded_sources
        return bool(
            self.ledger_block
            or app.names_blocks
            or len(sources) < len(self.sources)
            or any(source.secret_blocks() for source in sources.values())
            or any(any(names_ending(action, "_block")) for action in self.compensate.values())
        )

    @cached_property
    def ledger_url(self) -> str | None:
        """None stands for the default ledger."""
        url = self.ledger
        if self.ledger_env and not (url := os.environ.get(self.ledger_env)):
            # Falling back to an empty ledger would have every row entered again.
            cause = f"the environment variable {self.ledger_env}, for the ledger, is not set"
            raise Refused(self.origin.problem(("ledger_env",), cause))
        return url and _absolute_url(url, self.path.parent if self.path else Path.cwd())

    def require_app(self) -> App:
        """The application, for the commands that open it."""
        missing = [key for key in ("name", "url") if not (self.app and getattr(self.app, key))]
        if self.app is None or missing:
            keys = " and ".join(f"`app.{key}`" for key in missing)
            flags = " and ".join(f"--app-{key}" for key in missing)
            cause = f"a run needs {keys} in the deployment file, or {flags}"
            raise Refused(self.origin.problem(("app",), cause))
        return self.app

    def place_of(self, source: str) -> Place:
        under_sources = ("sources", source)
        return under_sources if under_sources in self.origin.lines else (source,)


def _absolute_url(url: str, folder: Path) -> str:
    match = re.fullmatch(r"(sqlite(?:\+\w+)?:///)([^?]+)(\?.*)?", url)
    if not match and "://" in url:
        return url
    scheme, name, query = match.groups("") if match else ("sqlite:///", url, "")
    return f"{scheme}{folder / Path(name).expanduser()}{query}"


def load_deployment(
    path: Path | str | None,
    *,
    profile: Profile | str | None = None,
    app_name: str | None = None,
    app_url: str | None = None,
    effects_kind: str | None = None,
    effects_base_url: str | None = None,
) -> Deployment:
    """A deployment from a file, from flags, or from both. `Refused` lists all that is wrong."""
    data, origin = ({}, Origin()) if path is None else read_document(Path(path))
    if "steps" in data:
        raise Refused(origin.problem(("steps",), "this is a workflow, not a deployment file"))
    loader = _Loader(data, origin)
    loader.override(("profile",), profile, "--profile")
    loader.override(("app", "name"), app_name, "--app-name")
    loader.override(("app", "url"), app_url, "--app-url")
    loader.override_effects(effects_kind, effects_base_url)
    return loader.load()


class _Loader:
    def __init__(self, data: dict[str, Any], origin: Origin) -> None:
        self.data, self.origin = data, origin
        self.folder = origin.path.parent if origin.path else Path.cwd()
        self.problems: list[Problem] = []
        self.flags: dict[Place, str] = {}

    def complain(self, place: Place, cause: str) -> None:
        self.problems.append(self.origin.problem(place, cause))

    def override(self, place: Place, value: str | None, flag: str) -> None:
        if value is None:
            return
        holder: Any = self.data
        for key in place[:-1]:
            holder = holder.setdefault(key, {}) if isinstance(holder, dict) else None
        if isinstance(holder, dict):
            holder[place[-1]] = value
            self.flags[place] = flag

    def override_effects(self, kind: str | None, base_url: str | None) -> None:
        if kind is None and base_url is None:
            return
        named = self.data.get("sources")
        nested = isinstance(named, dict) and DEFAULT_SOURCE in named
        holder = self.data["sources"] if nested else self.data
        place = ("sources", DEFAULT_SOURCE) if nested else (DEFAULT_SOURCE,)
        written = holder.pop(DEFAULT_SOURCE, None)
        written = written if isinstance(written, dict) else {}
        if kind == "none" and base_url is None:
            return
        if "block" in written and kind is None:
            raise Refused("--effects-base-url cannot change a block. Give --effects-kind too")
        chosen = kind or written.get("kind") or "rest"
        try:
            keys = source_class(chosen).model_fields
        except ValueError as error:
            cause = Problem(f"--effects-kind: {error}")
            raise Refused(cause if kind else self.origin.problem(place, str(error))) from None
        if base_url is not None and "base_url" not in keys:
            raise Refused(f"--effects-base-url does not go with a source of the kind `{chosen}`")
        if written.get("kind", chosen) != chosen or "block" in written:
            # The query of another kind means nothing to this one.
            written = {key: item for key, item in written.items() if key in keys and key != "wide"}
        holder[DEFAULT_SOURCE] = {**written, "kind": chosen}
        if not written:
            self.flags[place] = f"the source of --effects-kind {chosen}"
        self.override((*place, "base_url"), base_url, "--effects-base-url")

    def attempt(self, model: type[BaseModel], place: Place, make: Callable[[], T]) -> T | None:
        try:
            return make()
        except ValidationError as error:
            self.problems += problems_of(error, model, self.origin, place, flags=self.flags)
            return None

    def parse(self, model: type[Any], data: Any, place: Place) -> Any:
        context = {"base_dir": self.folder}
        return self.attempt(model, place, lambda: model.model_validate(data, context=context))

    def load(self) -> Deployment:
        settings: Settings | None = self.parse(Settings, self.data, ())
        actions: list[tuple[Place, Compensate]] = [
            (("compensate", at), action)
            for at, action in enumerate(settings.compensate if settings else ())
        ]
        sources: dict[str, Any] = {}
        for name, place, written in self.written_sources():
            if name in sources:
                self.complain(place, f"`{name}` is given both here and at the top of the file")
            if "compensate" in written:
                here = (*place, "compensate")
                if action := self.parse(Compensate, written.pop("compensate"), here):
                    actions.append((here, action.model_copy(update={"source": name})))
            sources[name] = self.source(written, place)
        if settings:
            self.check_ledger(settings)
            if settings.repair == "auto" and settings.profile is Profile.REGULATED:
                cause = "the regulated profile refuses `repair: auto`: a repair needs a certificate"
                self.complain(("repair",), cause)
            self.check_codes(settings.app or App(), sources)
        compensate = self.compensations(actions, sources, settings and settings.app)
        if self.problems or settings is None:
            raise Refused(sorted(self.problems, key=lambda problem: problem.line or 0))
        ledger, review, screenshots = settings.ledger, settings.review, "doubtful"
        if settings.profile is Profile.REGULATED:
            screenshots = "all"
            review = review.model_copy(update={"show_values": False})
        deployment = Deployment.model_construct(  # each part has been validated
            app=settings.app,
            profile=settings.profile,
            sources=sources,
            ledger=ledger if isinstance(ledger, str) else None,
            ledger_env=settings.ledger_env,
            ledger_block=ledger.block if isinstance(ledger, BlockRef) else None,
            review=review,
            repair=settings.repair,
            screenshots=settings.screenshots or screenshots,
            compensate=compensate,
            certificate=settings.certificate,
        )
        deployment._origin = self.origin
        return deployment

    def written_sources(self) -> list[tuple[str, Place, dict[str, Any]]]:
        named = self.data.get("sources")
        found: list[tuple[str, Place, Any]] = [
            (DEFAULT_SOURCE, (DEFAULT_SOURCE,), self.data.get(DEFAULT_SOURCE))
        ]
        if isinstance(named, dict):
            found += [(name, ("sources", name), written) for name, written in named.items()]
        return [(name, place, dict(item)) for name, place, item in found if isinstance(item, dict)]

    def source(self, written: dict[str, Any], place: Place) -> Source | BlockRef | None:
        if "block" in written:
            return self.parse(BlockRef, written, place)
        try:
            model = source_class(written.get("kind"))
        except ValueError as error:
            self.complain((*place, "kind"), str(error))
            return None
        return self.attempt(model, place, lambda: parse_source(written, self.folder))

    def check_ledger(self, settings: Settings) -> None:
        url = settings.ledger
        if url is not None and settings.ledger_env:
            self.complain(("ledger_env",), "give `ledger` or `ledger_env`, not both")
        if not isinstance(url, str):
            return
        if re.search(r"://[^/@]*:[^@]*@|[?&]password=", url):
            self.complain(("ledger",), "`ledger` must not hold a password: use `ledger_env`")
        elif url.strip() in ("", "sqlite://", "sqlite:///") or ":memory:" in url:
            self.complain(("ledger",), "a ledger must outlast the run: sqlite:///ledger.db")
        elif ":/" in url[2:] and not re.match(r"sqlite(\+\w+)?:///|postgres(ql)?(\+\w+)?://", url):
            self.complain(("ledger",), "a ledger is sqlite:///FILE or postgresql://HOST/DATABASE")

    def check_codes(self, app: App, sources: dict[str, Any]) -> None:
        for name, secret in app.secrets.items():
            if secret.source is not None and secret.source not in sources:
                cause = f"there is no source `{secret.source}`.{nearest(secret.source, sources)}"
                self.complain(("app", "secrets", name, "source"), cause)

    def compensations(
        self, actions: list[tuple[Place, Compensate]], sources: dict[str, Any], app: App | None
    ) -> dict[str, Compensate]:
        by_source: dict[str, Compensate] = {}
        for place, action in actions:
            name = action.source
            base = action.base_url or getattr(sources.get(name), "base_url", app and app.url)
            if name not in sources:
                self.complain(place, f"there is no source `{name}`.{nearest(name, sources)}")
            elif name in by_source:
                self.complain(place, f"the source `{name}` has two `compensate` actions")
            elif action.is_relative and not base and not self.problems:
                self.complain(place, "`compensate` needs a whole address, or a `base_url`")
            by_source[name] = action.model_copy(update={"base_url": base or None})
        return by_source
