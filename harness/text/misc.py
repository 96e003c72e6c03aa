"""Reading and setting the NAME=VALUE marks of a token's MISC."""

from conllu import Token


def get_mark(token: Token, name: str) -> str:
    marks = (mark.partition("=") for mark in token["misc"].split("|"))
    return next((value for key, _, value in marks if key == name), "")


def set_mark(token: Token, name: str, value: str) -> None:
    """An empty `value` removes the mark."""
    if value == get_mark(token, name):
        return
    marks = [
        mark for mark in token["misc"].split("|") if mark != "_" and not mark.startswith(f"{name}=")
    ]
    if value:
        marks.append(f"{name}={value}")
    token["misc"] = "|".join(marks) or "_"
