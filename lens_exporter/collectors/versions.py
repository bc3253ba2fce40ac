"""What each part of a profile's metrics was last computed from, so that it is computed again only after a change."""


class Versions(dict[tuple[str, str], object]):
    def is_new(self, part: str, profile: str, version: object) -> bool:
        is_new = self.get((part, profile)) != version
        self[part, profile] = version
        return is_new

    def forget(self, profile: str) -> None:
        for key in [key for key in self if key[1] == profile]:
            del self[key]
