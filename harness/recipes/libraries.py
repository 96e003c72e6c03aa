"""The installed packages that a plug-in imports, which shape its models as its own code does."""

import sys
from collections.abc import Iterable
from pathlib import Path

from harness.recipes.imports import OUR_PACKAGES, files_under, is_installed, root_of, scan

#: The harness's own requirements. They are in no key, as for the built-in stages.
_REQUIREMENTS = {
    *("click", "conllu", "filelock", "jinja2", "joblib", "matplotlib", "numpy", "pandas", "psutil"),
    *("pydantic", "regex", "requests", "rich", "safetensors", "torch", "transformers", "ufal"),
}
#: These differ from machine to machine for one version of a library.
_COMPILED = (".so", ".pyd", ".dll", ".dylib", ".pyc")


def library_files(modules: dict[Path, bytes]) -> dict[str, list[Path]]:
    """By package, the other installed files that these modules import or lie among."""
    names = {name for source in modules.values() for name in scan(source).imported}
    names |= set(_installed_packages(modules))
    libraries = {}
    for name in sorted(names - {*OUR_PACKAGES, *_REQUIREMENTS, *sys.stdlib_module_names}):
        if not ((root := root_of(name)) and is_installed(root)):
            continue
        root = root.resolve()
        if (root / name).is_dir():
            files = [path for path in files_under(root / name) if path.suffix not in _COMPILED]
        else:
            files = sorted(filter(Path.is_file, root.glob(f"{name}.*")))
        # An installed plug-in's recipes count through the settings that they give.
        if files := [path for path in files if path not in modules and path.suffix != ".toml"]:
            libraries[name] = files
    return libraries


def _installed_packages(modules: Iterable[Path]) -> Iterable[str]:
    for module in filter(is_installed, modules):
        for inner in [module, *module.parents]:
            if inner.parent.name.endswith("-packages"):
                yield inner.name.removesuffix(".py")
