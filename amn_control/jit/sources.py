"""Which of the package's source files a module's machine code can depend on."""

import ast
import hashlib
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent.parent
_DEFINITION = re.compile(rb"^(?:@|def |class )", re.MULTILINE)


@cache
def fingerprint(file: Path) -> str:
    """A hash of `file` and of all that it imports from the package, directly or not."""
    reached, pending = {file}, [file]
    while pending:
        found = _imported_by(pending.pop()) - reached
        reached |= found
        pending += found
    return hashlib.sha256(b"".join(sorted(map(_digest, reached)))).hexdigest()[:16]


@cache
def _source(file: Path) -> bytes:
    return file.read_bytes()


@cache
def _digest(file: Path) -> bytes:
    return hashlib.sha256(bytes(file.relative_to(PACKAGE)) + _source(file)).digest()


@cache
def _imported_by(file: Path) -> frozenset[Path]:
    files: set[Path] = set()
    for node in ast.walk(_parse_imports(_source(file))):
        if isinstance(node, ast.Import):
            for alias in node.names:
                top, *rest = alias.name.split(".")
                if top == PACKAGE.name:  # `import a.b` binds `a`, unless it has an `as`
                    files.update(
                        _module_files(PACKAGE.joinpath(*rest) if alias.asname else PACKAGE)
                    )
        elif isinstance(node, ast.ImportFrom):
            parts = node.module.split(".") if node.module else []
            origin = (file.parents[node.level - 1] if node.level else PACKAGE.parent).joinpath(
                *parts
            )
            if node.level or parts[0] == PACKAGE.name:
                for alias in node.names:
                    files.update(_name_files(origin, alias.name))
    return frozenset(files)


def _parse_imports(source: bytes) -> ast.Module:
    """Parse only as far as the last import, since whole files would slow every start."""
    rest = _DEFINITION.search(source, source.rfind(b"import") + 1)
    try:
        return ast.parse(source[: rest.start()] if rest else source)
    except SyntaxError:  # the cut fell inside a string
        return ast.parse(source)


@cache
def _module_files(module: Path) -> list[Path]:
    """A module's file, or all of a package's, whose modules can be reached as attributes."""
    if module.is_dir():
        return list(module.rglob("*.py"))
    file = module.with_name(f"{module.name}.py")
    return [file] if file.is_file() else []


def _name_files(origin: Path, name: str) -> Iterator[Path]:
    """The files behind `from origin import name`."""
    index = origin / "__init__.py"
    if name == "*" or not _module_files(index.with_suffix("")):
        yield from _module_files(origin)
    elif submodule := _module_files(origin / name):
        yield from (index, *submodule)
    elif b"def __getattr__" in _source(index):  # it may fetch the name from anywhere
        yield from _module_files(origin)
    else:
        yield index
