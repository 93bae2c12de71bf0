"""A parsed command line, which can be written out again with its paths moved."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

_SHOWN_WORDS = 60
_LONGEST_SHOWN_WORD = 300


@dataclass(frozen=True, slots=True)
class CommandLine:
    command: str
    operands: Sequence[Any]
    options: Mapping[str, Sequence[Any]]
    """The values of each option that was given, under its first name. A flag has none."""

    def every(self, option: str) -> Sequence[Any]:
        return self.options.get(option, ())

    def last(self, option: str) -> Any:
        return self.options[option][-1] if self.every(option) else None

    def words(self, write: Callable[[str | None, Any], str] = lambda option, value: str(value)) -> list[str]:
        """What follows `dse`. `write` gives the word for an option's value, or with no option for an operand."""
        operands = [write(None, value) for value in self.operands]
        options = []
        for option, values in self.options.items():
            options += [word for value in values for word in (option, write(option, value))] or [option]
        if any(word.startswith("-") for word in operands):
            return [self.command, *options, "--", *operands]
        return [self.command, *operands, *options]

    def __str__(self) -> str:
        """As it would be typed, but cut short if it is very long."""
        words = [word[:_LONGEST_SHOWN_WORD].encode(errors="replace").decode() for word in self.words()]
        return shlex.join(["dse", *words[:_SHOWN_WORDS], *["..."] * (len(words) > _SHOWN_WORDS)])
