"""YAML whose every value still knows its file and line."""

from collections.abc import Iterator
from dataclasses import dataclass

import yaml

from statusflow.custom_rules.found import Place, Remark

_NULL = "tag:yaml.org,2002:null"
_MERGE = "tag:yaml.org,2002:merge"
_QUOTE_IT = "put the text in quotes, or after `|`"


class BadYaml(Exception):
    def __init__(self, place: Place, text: str) -> None:
        self.remark = Remark(place, text)


@dataclass(frozen=True)
class Source:
    file: str
    text: str
    within: "Node | None" = None
    """For YAML that is itself the text of a value."""

    def place(self, line: int) -> Place:
        return self.within.place_in_text(line) if self.within else Place(self.file, line)

    def documents(self) -> list["Node"]:
        try:
            return [Node(self, node) for node in yaml.compose_all(self.text, yaml.SafeLoader)]
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark
            hint = f"; if it is an expression, {_QUOTE_IT}" if "mapping values" in str(error.problem) else ""
            raise BadYaml(self.place(mark.line + 1 if mark else 1), f"not valid YAML: {error.problem}{hint}") from None
        except yaml.reader.ReaderError as error:
            line = self.text.count("\n", 0, error.position) + 1
            raise BadYaml(self.place(line), "not valid YAML: it holds a control character") from None
        except RecursionError:
            raise BadYaml(self.place(1), "the YAML is nested too deeply") from None


@dataclass(frozen=True)
class Node:
    source: Source
    node: yaml.Node
    key: yaml.Node | None = None

    @property
    def place(self) -> Place:
        return self.source.place((self.key or self.node).start_mark.line + 1)

    def place_in_text(self, line: int) -> Place:
        """Locates a line of the value's text. Outside a literal block, it gives where the value starts."""
        literal = isinstance(self.node, yaml.ScalarNode) and self.node.style == "|"
        last = self.text().rstrip("\n").count("\n") + 1
        return self.source.place(self.node.start_mark.line + 1 + (min(line, last) if literal else 0))

    @property
    def is_list(self) -> bool:
        return isinstance(self.node, yaml.SequenceNode)

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.node, yaml.MappingNode)

    def items(self) -> list["Node"]:
        return [Node(self.source, item) for item in self.node.value] if self.is_list else []

    def fields(self) -> dict[str, "Node"]:
        return dict(self._fields(frozenset()))

    def _fields(self, merging: frozenset[int]) -> Iterator[tuple[str, "Node"]]:
        if not self.is_mapping or id(self.node) in merging:
            return
        own: dict[str, Node] = {}
        for key, value in self.node.value:
            child = Node(self.source, value, key)
            if key.tag == _MERGE:
                for merged in reversed(child.items() or [child]):
                    yield from merged._fields(merging | {id(self.node)})
            elif isinstance(key, yaml.ScalarNode) and own.setdefault(key.value, child) is not child:
                raise BadYaml(child.place, f"`{key.value}` is given twice")
        yield from own.items()

    def text(self) -> str:
        """Gives the value as it was written, even where YAML would read a boolean or a number."""
        # YAML would take the start of `!has(status.x)` for a tag, and drop it.
        if self.source.text.startswith("!", self.node.start_mark.index) and not self.node.tag.startswith("tag:yaml"):
            raise BadYaml(self.place, f"YAML reads a leading `!` as a tag: {_QUOTE_IT}")
        if self.source.text.startswith("! ", self.node.start_mark.index):
            raise BadYaml(self.place, f"YAML drops a leading `!`: {_QUOTE_IT}")
        if not isinstance(self.node, yaml.ScalarNode):
            raise BadYaml(self.place, f"expected text, not a list or a mapping: {_QUOTE_IT}")
        return "" if self.node.tag == _NULL else str(self.node.value).encode(errors="replace").decode()
