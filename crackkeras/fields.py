"""Fields from TOML or JSON to a typed record. msgspec checks them; a mistake is named with its choices."""

from typing import Any

import msgspec
from msgspec import inspect

from crackkeras.errors import InputError


def checked[Record](fields: Any, kind: type[Record], *, pass_over_unknown: bool = False) -> Record:
    """`fields` as a `kind`, or an `InputError` that names the field at fault."""
    _check_choices(fields, inspect.type_info(kind), "", pass_over_unknown)
    try:
        return msgspec.convert(fields, kind, strict=False)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at `$.")
        raise InputError(f"{place.rstrip('`')}: {cause}" if place else cause) from error


def _check_choices(value: Any, kind: inspect.Type, place: str, lenient: bool) -> None:
    """msgspec does not list the choices, and passes over a dataclass's unknown fields."""
    inner: dict[str, inspect.Type] = {}
    match kind, value:
        case inspect.LiteralType(values=choices), _ if value not in choices:
            raise InputError(f"{place} is {value!r}; choose from {', '.join(map(str, choices))}")
        case inspect.VarTupleType(item_type=item), list():
            for number, entry in enumerate(value):
                _check_choices(entry, item, f"{place}[{number}]", lenient)
            return
        case inspect.DictType(key_type=inspect.LiteralType(values=names), value_type=item), dict():
            inner = {str(name): item for name in names}
        case inspect.DataclassType(fields=members), dict():
            inner = {member.name: member.type for member in members}
        case _:
            return
    for name, entry in value.items():
        field = f"{place}.{name}".lstrip(".")
        if name in inner:
            _check_choices(entry, inner[name], field, lenient)
        elif not lenient:
            raise InputError(f"there is no field {field}; choose from {', '.join(inner)}")
