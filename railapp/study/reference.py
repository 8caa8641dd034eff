"""Writes docs/study.md from the models: `python -m railapp.study.reference`."""

from collections.abc import Iterator

import tomli_w

from railapp.model.fields import Described, Spec, describe, is_spec
from railapp.paths import DOCS
from railapp.study import Study
from railapp.units import exact, pretty

_INTRODUCTION = """# Study file reference

A study is a UTF-8 TOML file. Each key ends in its unit, and unknown keys are refused by name. A list of one value
may stand without brackets. Paths are relative to the study. Each analysis runs if its section is there;
`resources/examples/` has a study for each.

This page is generated from the models by `python -m railapp.study.reference`.
"""


def _values(field: Described) -> str:
    if field.choices:
        return ", ".join(f'`"{choice}"`' for choice in field.choices)
    kind = {bool: "true or false", str: "text"}.get(field.kind, "")
    kind = kind or " to ".join(exact(float(limit)) for limit in field.bounds or ())
    return f"{'list: ' * field.several}{kind} {pretty(field.unit)}".strip()


def _default(field: Described) -> str:
    if field.required:
        return "required"
    if field.default in (None, (), ""):
        return field.blank
    return f"`{''.join(tomli_w.dumps({'': field.default}).partition('=')[2].split())}`".replace(",]", "]")


def _sections(spec: type[Spec], above: str) -> Iterator[str]:
    for section in describe(spec).values():
        if not is_spec(section.kind):
            continue
        name = above + section.key
        yield f"## `[[{name}]]`\n" if section.several else f"## `[{name}]`\n"
        yield f"{section.kind.__doc__}\n"
        yield "| Key | Meaning | Values | Default |\n|---|---|---|---|"
        for field in describe(section.kind).values():
            if not is_spec(field.kind):
                meaning = f"{field.label}. {field.help}".strip()
                yield f"| `{field.key}` | {meaning} | {_values(field)} | {_default(field)} |"
        yield ""
        yield from _sections(section.kind, f"{name}.")


def reference() -> str:
    return "\n".join([_INTRODUCTION, *_sections(Study, "")])


if __name__ == "__main__":
    (DOCS / "study.md").write_text(reference(), encoding="utf-8")
