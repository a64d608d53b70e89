"""The commands of a shell script, and which of them are sure to run."""

import re
import shlex
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Language, Node

SHELLS = ("sh", "bash", "ash", "dash", "zsh", "ksh")
LONGEST_SCRIPT = 65_536

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_SHEBANG = re.compile(r"#![ \t]*(?:\S*/env[ \t]+(?:-S[ \t]+)?)?(\S+)")
_SIMPLE = ("command", "declaration_command", "unset_command", "variable_assignment", "test_command")
_LOOPS = ("while_statement", "for_statement", "c_style_for_statement")
_BRANCHES = ("if_statement", "elif_clause", "else_clause", "case_statement", "case_item")
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_GROUPS = ("compound_statement", "do_group", "subshell", "list", "pipeline", "negated_command")
_STATEMENTS = (*_SIMPLE, *_LOOPS, *_BRANCHES, *_GROUPS, "redirected_statement", "function_definition")
# The statements that run one after another, where the others are alternatives.
_STEPS = frozenset(_STATEMENTS) - {"elif_clause", "else_clause", "case_item"}


class Command(NamedTuple):
    words: tuple[str, ...]
    certain: bool = True
    """Not in a loop, a branch or a function, nor after `||`."""
    detached: bool = False
    """In the background or in a pipeline."""
    redirected: bool = False
    in_subshell: bool = False
    final: bool = True
    """Nothing follows it, in the script or in its branch of the script's last statement."""
    case: tuple[str, tuple[str, ...]] | None = None
    """The word and the patterns of the `case` branch that it is in."""
    line: int = 1
    offset: int = 0
    """Where its program stands in the script, in bytes."""

    @property
    def program(self) -> str:
        return basename(self.words[0]) if self.words else ""


def basename(program: str) -> str:
    return program.rpartition("/")[2]


def interpreter(script: str) -> str | None:
    """The program that a file's `#!` line names."""
    return basename(found[1]) if (found := _SHEBANG.match(script)) else None


def operand_index(argv: list[str]) -> int | None:
    """Where the first word after a shell's own options is: the script, or the name of its file."""
    if not argv or basename(argv[0]) not in SHELLS:
        return None
    for index, word in enumerate(argv[1:], 1):
        if not word.startswith(("-", "+")) and not re.fullmatch(r"[-+][a-z]*o", argv[index - 1]):
            return index
    return None


def script_index(argv: list[str]) -> int | None:
    """Where the script is in `sh -c SCRIPT`."""
    index = operand_index(argv)
    return index if index and any(re.fullmatch(r"-[a-z]*c[a-z]*", word) for word in argv[1:index]) else None


def without_assignments(words: tuple[str, ...]) -> tuple[str, ...]:
    return next((words[index:] for index, word in enumerate(words) if not _ASSIGNMENT.match(word)), ())


@lru_cache(maxsize=256)
def parse(script: str) -> tuple[Command, ...] | None:
    """The script's simple commands in order. None if it is too long, too deeply nested or not valid."""
    from tree_sitter import Parser

    if len(script) > LONGEST_SCRIPT:
        return None
    source = script.encode(errors="replace") + b"\n"
    root = Parser(_bash()).parse(source).root_node
    try:
        commands = None if root.has_error else tuple(_commands(root, Command(())))
    except RecursionError:
        return None
    return commands


@cache
def _bash() -> Language:
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Language(tree_sitter_bash.language())


def _commands(node: Node, context: Command) -> Iterator[Command]:
    """`context` holds what the enclosing statements say of a command in this node."""
    if node.type in _SIMPLE:
        yield _simple(node, context)
        return
    if node.type == "redirected_statement":
        yield from _redirected(node, context)
        return
    context = _inside(node, context)
    end = max((each.start_byte for each in node.children if each.type in _STEPS), default=0)
    children: list[Node | None] = [None, *node.children, None]
    for before, part, after in zip(children, children[1:], children[2:], strict=False):
        if part is None or part.type not in _STATEMENTS:
            continue
        alternative = before is not None and before.type == "||"
        # In `server || exit 1` the server is what the script ends with, as in `server | tee log`.
        last = part.start_byte >= end or (after is not None and after.type in ("||", "|", "|&"))
        yield from _commands(
            part,
            context._replace(
                certain=context.certain and not alternative,
                detached=context.detached or (after is not None and after.type == "&"),
                final=context.final and last and not alternative,
            ),
        )


def _inside(node: Node, context: Command) -> Command:
    if node.type == "case_item" and node.parent and (subject := node.parent.child_by_field_name("value")):
        patterns = tuple(map(_word, node.children_by_field_name("value")))
        return context._replace(case=context.case or (_word(subject), patterns))
    if node.type in (*_LOOPS, *_BRANCHES):
        return context._replace(certain=False)
    if node.type == "function_definition":
        return context._replace(certain=False, final=False)
    if node.type == "pipeline":
        return context._replace(detached=True)
    return context._replace(in_subshell=True) if node.type == "subshell" else context


def _redirected(node: Node, context: Command) -> Iterator[Command]:
    body = node.child_by_field_name("body")
    commands = list(_commands(body, context)) if body else []
    redirects = [child for child in node.children if child.type in _REDIRECTS]
    # The grammar files the words after `> file` with the redirect, and hangs it on a whole `a && b`.
    more = [_word(word) for each in redirects for word in each.children_by_field_name("destination")[1:]]
    if commands:
        commands[-1] = commands[-1]._replace(words=(*commands[-1].words, *more), redirected=True)
    # What follows `<<END` on its line is filed under the here-document.
    following = [command for each in redirects for command in _commands(each, context)]
    yield from (command._replace(final=False) if following else command for command in commands)
    yield from following


def _simple(node: Node, context: Command) -> Command:
    if node.type == "test_command":
        words: tuple[str, ...] = ("test", _word(node))
    elif node.type == "variable_assignment":
        words = (_word(node),)
    else:
        words = tuple(_word(child) for child in node.children if child.type not in (*_REDIRECTS, "comment"))
    return context._replace(
        words=words,
        certain=context.certain and not (context.in_subshell and words[0] == "exit"),
        line=node.start_point[0] + 1,
        offset=(node.child_by_field_name("name") or node).start_byte,
    )


def _word(node: Node) -> str:
    word = (node.text or b"").decode(errors="replace")
    try:
        return " ".join(shlex.split(word.replace("\\\n", ""))) if re.search(r"""['"\\]""", word) else word
    except ValueError:
        return word
