"""The one exception that stands for a user's mistake."""


class InputError(ValueError):
    """A file, folder or setting cannot be used. The message is one line that names it and the fix."""


def check_kinds(kinds: type | tuple[type, ...], wanted: str, **arguments: object) -> None:
    """Refuse any of a caller's arguments that is neither None nor of these kinds, which `wanted` names."""
    for name, value in arguments.items():
        if value is not None and not isinstance(value, kinds):
            # An array's or a model's own text may run to many lines.
            is_plain = isinstance(value, str | bytes | int | float)
            shown = f"{value!r:.60}" if is_plain else f"of type {type(value).__name__}"
            raise InputError(f"{name} is {shown}; give {wanted}")
