"""The fixed names under which built-in stages enter model keys and records.

A stage that is not listed goes by its import path. To move or rename one, list it here under the
name that it has had, so that its stored models keep their keys.
"""

_KEY_NAMES = {
    "ud_systems.biaffine:Biaffine": "systems.biaffine:Biaffine",
    "ud_systems.encoder:Encoder": "systems.encoder:Encoder",
    "ud_systems.external:Command": "systems.external:Command",
    "ud_systems.external:Pretrained": "systems.external:Pretrained",
    "ud_systems.kirnap17:FeatureParser": "systems.kirnap17:FeatureParser",
    "ud_systems.lm:LanguageModel": "systems.lm:LanguageModel",
    "ud_systems.morphnet:MorphNet": "systems.morphnet:MorphNet",
    "ud_systems.pointer:Pointer": "systems.pointer:Pointer",
    "ud_systems.treestack:TreeStack": "systems.treestack:TreeStack",
    "ud_systems.udpipe:Parser": "systems.udpipe:Parser",
    "ud_systems.udpipe:Tagger": "systems.udpipe:Tagger",
    "ud_systems.udpipe:Tokenizer": "systems.udpipe:Tokenizer",
}
_IMPORT_PATHS = {name: path for path, name in _KEY_NAMES.items()}


def key_name(target: str) -> str:
    return _KEY_NAMES.get(target, target)


def import_path(name: str) -> str:
    return _IMPORT_PATHS.get(name, name)
