# SPDX-License-Identifier: GPL-2.0-or-later
"""A strict reader of Varlink's interface definitions, and a check of values against them."""
import re
from typing import NamedTuple

TOKEN = re.compile(r"#.*|\[string\]|\[\]|->|[\w.]+|\S")
PLAIN = {"bool": [bool], "int": [int], "float": [int, float], "string": [str], "object": [dict]}


class Field(NamedTuple):
    """A type is a name, a dict of fields, or a pair of "?", "[]" or "[string]" and a type."""
    type: object
    values: list


class Interface:
    def __init__(self, text):
        self.tokens = TOKEN.findall(text)[::-1]
        self.types, self.methods, self.errors, self.used = {}, {}, {}, set()
        self.field = None
        self.take("interface")
        self.name = self.take(r"[a-z]+(\.\w+)+")
        while self.peek():
            kind, name = self.take("type|method|error"), self.take("[A-Z][A-Za-z0-9]*")
            assert name not in self.types | self.methods | self.errors, f"{name} is declared twice"
            fields = self.struct()
            if kind == "method":
                self.take("->")
                self.methods[name] = self.struct()
            else:
                (self.types if kind == "type" else self.errors)[name] = fields
        assert self.used <= self.types.keys() | PLAIN.keys()

    def peek(self):
        """A comment that follows a field on its line, or goes on with a bar, lists its values."""
        while self.tokens and self.tokens[-1].startswith("#"):
            comment = self.tokens.pop()
            if self.field and re.fullmatch(r"#( \|)? [a-z][a-z0-9 |-]*", comment):
                self.field.values.extend(re.split(r" \| ", comment.lstrip("# |")))
            else:
                self.field = None
        return self.tokens[-1] if self.tokens else ""

    def take(self, pattern):
        assert re.fullmatch(pattern, self.peek()), f"{self.peek()!r} is not {pattern}"
        return self.tokens.pop()

    def struct(self):
        fields = {}
        self.take(r"\(")
        while self.peek() != ")":
            if fields:
                self.take(",")
            name = self.take("[A-Za-z](_?[A-Za-z0-9])*")
            assert name not in fields, f"{name} is declared twice"
            self.take(":")
            self.field = fields[name] = Field(self.type(), [])
        self.take(r"\)")
        return fields

    def type(self):
        if self.peek() in ["?", "[]", "[string]"]:
            return self.tokens.pop(), self.type()
        if self.peek() == "(":
            return self.struct()
        self.used.add(self.peek())
        return self.take(r"\w+")

    def mistakes(self, value, kind, path=""):
        """Yields where the value is not of that type. A field that is not declared counts."""
        if isinstance(kind, tuple):
            how, inner = kind
            if how == "?":
                yield from self.mistakes(value, inner, path) if value is not None else []
            elif not isinstance(value, list if how == "[]" else dict):
                yield f"{path} is not {how}"
            else:
                for item in value if how == "[]" else value.values():
                    yield from self.mistakes(item, inner, path + how)
        elif isinstance(kind, str) and kind in PLAIN:
            if type(value) not in PLAIN[kind]:
                yield f"{path} is not {kind}"
        elif not isinstance(value, dict):
            yield f"{path} is not a struct"
        else:
            fields = self.types[kind] if isinstance(kind, str) else kind
            yield from (f"{path}.{key} is not declared" for key in value.keys() - fields.keys())
            for key, field in fields.items():
                yield from self.mistakes(value.get(key), field.type, f"{path}.{key}")
                if field.values and value.get(key) not in [None, *field.values]:
                    yield f"{path}.{key} has the value {value[key]}"
