"""Options that several commands share."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any

import typer

from ccutool.core.errors import CcuToolError


def _parse_number(text: str) -> int:
    from ccutool.core.values import integer

    try:
        return integer(text, "it")
    except CcuToolError as error:
        raise typer.BadParameter(error.cause) from None


def number_option(name: str, text: str, metavar: str = "N") -> Any:
    """An option that takes a decimal or 0x number."""
    return typer.Option(name, metavar=metavar, help=text, parser=_parse_number)


SharedCount = Annotated[
    int, number_option("--shared-experts", "MoE: the number of shared experts.")
]
SharedRanks = Annotated[
    int, number_option("--shared-ranks", "MoE: how many of the first ranks hold them.")
]


def completing(choices: Callable[[], Iterable[str]]) -> Callable[[str], list[str]]:
    """What Tab offers. The choices are worked out only then, since that may load much."""

    def complete(incomplete: str) -> list[str]:
        return [choice for choice in choices() if choice.startswith(incomplete)]

    return complete


def pairs(
    items: list[str] | None,
    option: str,
    form: str,
    split: Callable[[str, str], tuple[str, str, str]] = str.partition,
) -> list[tuple[str, str]]:
    """The two sides of each value of a repeatable `--option A=B`."""
    result = []
    for item in items or ():
        left, equals, right = split(item, "=")
        if not (left.strip() and equals):
            raise CcuToolError(f"{option} takes {form}, not '{item}'")
        result.append((left, right))
    return result


Json = Annotated[
    bool, typer.Option("--json", help="Write JSON Lines, and nothing else, to stdout.")
]
Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE...", help="Binary, hex text or logs, compressed or not; - is stdin."
    ),
]
Offset = Annotated[int, number_option("--offset", "Start at this byte.")]
ExtRanks = Annotated[
    int | None, number_option("--ranks", "The rank count, which an HcclMsgExt does not store.")
]
Names = Annotated[
    list[str] | None,
    typer.Option(
        "--name",
        metavar="NAME=ADDRESS",
        help="Show buffers relative to this kernel argument. Repeatable.",
    ),
]
Limit = Annotated[
    int, number_option("--limit", "Show at most this many; 0 shows all. --json is never cut.")
]
Steps = Annotated[
    bool, typer.Option("--steps", help="List a CCU kernel's transfers and waits, and its cost.")
]
Trace = Annotated[
    str | None,
    typer.Option("--trace", metavar="FILE", help="Write a timeline that Perfetto opens."),
]
TeamKnowledge = Annotated[
    list[str] | None,
    typer.Option(
        "--knowledge", metavar="FILE", help="A team's own lines and remedies, in TOML. Repeatable."
    ),
]
