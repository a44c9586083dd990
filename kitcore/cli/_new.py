"""`kitcore new`."""

import keyword
import re
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import Annotated

from typer import Argument

from .. import registry
from ..types import ConfigError

_TEMPLATES = Path(__file__).with_name("templates")
_FILES = {
    "usecase.txt": "{name}.py",
    "test.txt": "test_{name}.py",
    "sample.csv": "{name}_sample/returns.csv",
    "gold.txt": "{name}_sample/gold.jsonl",
}


def new(name: Annotated[str, Argument(metavar="NAME", help="Its name, such as parcel_returns.")]) -> None:
    """Write a working use case to edit, with a sample and a test."""
    name = name.removesuffix(".py").replace("-", "_").lower()
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", name) or keyword.iskeyword(name):
        raise ConfigError(f"{name!r} cannot name a module. Use letters, digits and _, as in parcel_returns.")
    files = {Path(target.format(name=name)): _TEMPLATES / source for source, target in _FILES.items()}
    for path in files:
        if path.exists() or path.is_symlink() or path.parent.is_file():
            raise ConfigError(f"{path} exists, so nothing was written. Choose another name, or move it.")
    # A file with the name of a module would hide that module from everything run in this folder.
    module = find_spec(name)
    if name in registry.installed() or (module and module.origin):
        raise ConfigError(f"{name} is the name of an installed use case or module. Choose another.")
    names = {"name": name, "Name": name.title().replace("_", "") + "Case"}
    for path, template in files.items():
        path.parent.mkdir(exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(Template(template.read_text(encoding="utf-8")).substitute(names))
        print(f"Wrote {path}")
    print(f"\nRun it:   kitcore read {name}_sample --usecase {name}.py\nTest it:  python -m pytest test_{name}.py")
