"""Find the profiles of several homes: the main one, those that the config names, and those that its patterns match."""

import os
import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import tzinfo
from pathlib import Path
from typing import NamedTuple

from lens_exporter.common.errors import SourceError
from lens_exporter.model.profiles import DEFAULT_PROFILE, MAIN_HOME, Profile
from lens_exporter.sources.hermes.files import unreadable
from lens_exporter.sources.hermes.home import find_profiles, is_profile_name, is_root, store_identity, whole_home

WILDCARD = "*"


class NameTaken(SourceError):
    """Two folders would have one name in the `profile` label."""


class Place(NamedTuple):
    """A home. In a pattern, the wildcard in its name and command stands for what the one in its path matches."""

    name: str
    root: Path
    log_timezone: tzinfo | None = None
    command: str = ""  # that runs its Hermes, where the config gives one
    is_match: bool = False  # of a pattern

    @property
    def hermes(self) -> str:
        """What to type for `hermes`, to reach this home."""
        if self.name == MAIN_HOME:
            return "hermes"
        path = os.fsencode(self.root).decode(errors="replace")
        return self.command or f"HERMES_HOME={shlex.quote(path)} hermes"


class FoundHome(NamedTuple):
    place: Place
    profiles: Sequence[Profile]
    error: SourceError | None = None  # with one, its profiles are those that it last had


class Found(NamedTuple):
    homes: Sequence[FoundHome] = ()
    errors: Sequence[SourceError] = ()  # of patterns and of names, so of no one home

    @property
    def profiles(self) -> list[Profile]:
        return [profile for home in self.homes for profile in home.profiles]

    def place_of(self, profile: Profile) -> Place:
        return next(home.place for home in self.homes if home.place.name == profile.home_name)

    def hermes_for(self, profile: Profile) -> str:
        return f"{self.place_of(profile).hermes} -p {profile.hermes_name}"

    def home_name_of(self, profile: str) -> str:
        """Also of a profile that has been deleted."""
        first, dot, _ = profile.partition(".")
        return first if dot or any(home.place.name == first for home in self.homes) else MAIN_HOME


def find_homes(main_root: Path, entries: Sequence[Place], before: Found | None = None) -> Found:
    """Beside other homes the main one may be absent. `before` is the last result: nothing in it loses its name."""
    known = {(home.place.name, home.place.root): home for home in before.homes} if before else {}
    places: list[Place] = []
    errors: list[SourceError] = []
    if not entries or (MAIN_HOME, main_root) in known or _may_be_home(main_root):
        places.append(Place(MAIN_HOME, main_root))
    places += [entry._replace(root=whole_home(entry.root)) for entry in entries if WILDCARD not in entry.name]
    for entry in entries:
        if WILDCARD in entry.name:
            earlier = [home.place for home in known.values() if _is_from(entry, home.place)]
            try:
                places += _matches(entry, {place.root for place in earlier}, errors)
            except SourceError as error:
                errors.append(error)
                places += earlier

    # A second way to a home must not take over from the one that it has been read by.
    places.sort(key=lambda place: place.name != MAIN_HOME and (place.name, place.root) not in known)
    homes = [_look_into(place, known.get((place.name, place.root))) for place in places]
    if len(homes) > 1:
        homes = _with_unique_names(_each_store_once(homes), before or Found(), errors)
    return Found(homes, errors)


def _may_be_home(folder: Path) -> bool:
    try:
        return is_root(folder)
    except OSError:
        return True  # reading it will say what is wrong


def _is_from(pattern: Place, place: Place) -> bool:
    def fits(text: str, with_wildcard: str) -> bool:
        return re.fullmatch(".+".join(map(re.escape, with_wildcard.split(WILDCARD))), text) is not None

    return place.is_match and fits(place.name, pattern.name) and fits(str(place.root), str(pattern.root))


def _matches(pattern: Place, earlier: Collection[Path], errors: list[SourceError]) -> list[Place]:
    """Real folders come before links, so that of two ways to one home they give the name.

    An earlier match stays for as long as the folder that the wildcard stood for, as an unmounted volume leaves that.
    """
    before, _, after = str(pattern.root).partition(WILDCARD)
    folder, prefix = os.path.split(before)
    suffix, _, rest = after.partition(os.sep)
    places = []
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: (entry.is_symlink(), entry.name))
    except OSError as error:
        raise unreadable(error.filename or folder, error) from error
    for entry in entries:
        match = re.fullmatch(f"{re.escape(prefix)}(.+){re.escape(suffix)}", entry.name)
        is_hidden = entry.name == "lost+found" or (entry.name.startswith(".") and not prefix)
        root = Path(entry.path, rest)
        if not match or is_hidden or not (root in earlier or _may_be_home(root)):
            continue
        name = pattern.name.replace(WILDCARD, re.sub("[^a-z0-9_-]", "-", match[1].lower()))
        if is_profile_name(name):
            command = pattern.command.replace(WILDCARD, re.sub(r"[^\w.-]", "?", match[1]))
            places.append(Place(name, root, pattern.log_timezone, command, is_match=True))
        else:
            errors.append(NameTaken(f"the home {root} cannot be called {name!r}. Name it by itself under `homes`."))
    if not places:
        raise SourceError(
            f"{pattern.root} matches no Hermes home. Mount the volumes, or correct it under `homes` in the config."
        )
    return places


def _look_into(place: Place, before: FoundHome | None) -> FoundHome:
    try:
        if place.name != MAIN_HOME and not _may_be_home(place.root):
            raise SourceError(_why_missing(place))
        return FoundHome(place, find_profiles(place.root, place.name))
    except SourceError as error:
        if before and before.profiles:
            return FoundHome(place, before.profiles, error)
        # An unreadable `profiles/` must not hide the default profile. A named home's carries its alert.
        has_default = place.name != MAIN_HOME or os.path.isdir(place.root)  # noqa: PTH112 (pathlib's can raise)
        return FoundHome(
            place, [Profile(place.name or DEFAULT_PROFILE, place.root, place.name)] if has_default else [], error
        )


def _why_missing(place: Place) -> str:
    is_folder = os.path.isdir(place.root)  # noqa: PTH112 (pathlib's can raise)
    found = "holds neither state.db nor config.yaml" if is_folder else "is not a folder"
    if _may_be_home(inner := place.root / ".hermes"):
        remedy = f"Did you mean {inner}?"
    elif place.is_match:
        remedy = "Mount it, or remove what is left of its folder."
    else:
        remedy = "Mount it, or correct `homes` in the config."
    return f"the home {place.name} is missing: {place.root} {found}. {remedy}"


def _each_store_once(homes: Sequence[FoundHome]) -> Iterator[FoundHome]:
    seen: set[object] = set()
    for home in homes:
        own = []
        for profile in home.profiles:
            identity: object = profile.home
            with suppress(OSError):
                identity = store_identity(profile.home)
            if identity not in seen and profile.home not in seen:
                own.append(profile)
            seen |= {identity, profile.home}
        if own or not home.profiles:
            yield home._replace(profiles=own)


def _with_unique_names(homes: Iterator[FoundHome], before: Found, errors: list[SourceError]) -> list[FoundHome]:
    """Of two with one name, the newcomer is left out: a profile of the main home, or a whole other home."""
    owners = {profile.name: profile for profile in before.profiles}
    candidates = [*homes]
    present = {profile for home in candidates for profile in home.profiles}
    owners = {name: profile for name, profile in owners.items() if profile in present}
    kept = []
    for home in candidates:
        losers = [profile for profile in home.profiles if owners.get(profile.name, profile) != profile]
        for loser in losers[:1]:
            errors.append(
                NameTaken(
                    f"both {owners[loser.name].home} and {loser.home} would be the profile {loser.name}. "
                    "Give one of them another name under `homes` in the config."
                )
            )
        if home.place.name == MAIN_HOME or not losers:
            kept.append(home._replace(profiles=[profile for profile in home.profiles if profile not in losers]))
            owners |= {profile.name: profile for profile in kept[-1].profiles}
    return kept
