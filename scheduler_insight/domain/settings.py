"""A scheduler's settings, as far as a person may state or try them."""

from msgspec import Struct


class Setting(Struct, frozen=True):
    """One that a what-if can try."""

    name: str
    # Empty where it is unset.
    value: str
    # Completes "It takes ...".
    takes: str


class BadSetting(ValueError):
    """The setting or option is not known, or the value is not valid for it. The message says which."""
