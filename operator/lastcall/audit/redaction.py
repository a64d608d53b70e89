"""Hide the workload's own commands and values in a patch, since they can hold secrets. Pure."""

import re
from typing import Any

_WORD = re.compile(r"""[^\s'";&|()]+""")
_HARMLESS = re.compile(r"(/bin/)?(ba)?sh|-c|sleep|exec|\d{1,3}")
_FREE_TEXT = ("command", "args", "value")
HIDDEN = "…"


def redacted(patch: Any, original: Any, *, free_text: bool = False) -> Any:
    """The strategic merge patch, with `…` for the words that it only repeats from the original."""
    if isinstance(patch, dict):
        before = original if isinstance(original, dict) else {}
        return {
            key: redacted(value, before.get(key), free_text=key in _FREE_TEXT) for key, value in patch.items()
        }
    if free_text and patch and original:
        own = set(_WORD.findall(original if isinstance(original, str) else " ".join(original)))
        if isinstance(patch, str):
            return _hide(patch, own)
        words = [_hide(each, own) for each in patch]
        return [word for word, last in zip(words, [None, *words], strict=False) if not word == last == HIDDEN]
    if isinstance(patch, list) and all(isinstance(each, dict) for each in patch):
        named = {each.get("name"): each for each in original or ()}
        return [redacted(each, named.get(each.get("name"))) for each in patch]
    return patch


def _hide(text: str, own: set[str]) -> str:
    def shown(word: re.Match[str]) -> str:
        is_program = text.endswith("exec ", 0, word.start()) and "=" not in word[0]
        return word[0] if word[0] not in own or is_program or _HARMLESS.fullmatch(word[0]) else HIDDEN

    return re.sub(f"{HIDDEN}( {HIDDEN})+", HIDDEN, _WORD.sub(shown, text))
