from typing import Annotated

import typer

from ccutool.cli import terminal
from ccutool.cli.options import Json, SharedCount, SharedRanks, number_option
from ccutool.core.wording import byte_size

EXAMPLES = """
ccutool buffsize --chip a3 --max-bs 128 --hidden 4096 --ep 2 --experts 128 --top-k 8
ccutool buffsize --chip 950 --max-bs 192 --hidden 2048 --ep 8 --experts 256 --top-k 8 --size 100
"""


def command(
    chip: Annotated[str, typer.Option("--chip", metavar="a2|a3|950", help="The hardware.")],
    batch: Annotated[int, number_option("--max-bs", "The most tokens on one rank.")],
    hidden: Annotated[int, number_option("--hidden", "The hidden size.")],
    ranks: Annotated[int, number_option("--ep", "epWorldSize.")],
    experts: Annotated[int, number_option("--experts", "moeExpertNum, over all ranks.")],
    top_k: Annotated[int, number_option("--top-k", "Experts for each token.")],
    algorithm: Annotated[
        str,
        typer.Option(
            "--algorithm", metavar="NAME", help="fullmesh, fullmesh_v2, hierarchy, or on a 950 ccu."
        ),
    ] = "fullmesh",
    shared: SharedCount = 0,
    shared_ranks: SharedRanks = 0,
    size: Annotated[
        int, number_option("--size", "Give the largest batch that this HCCL_BUFFSIZE allows.", "MB")
    ] = 200,
    as_json: Json = False,
) -> None:
    """Work out HCCL_BUFFSIZE for MoE.

    Gives the value that dispatch and combine need, its terms, and the largest batch that fits.
    """
    from ccutool.formats.dumps.window import SharedExperts
    from ccutool.rules.buffsize import MoeShape

    shape = MoeShape(
        chip, batch, hidden, ranks, experts, top_k, SharedExperts(shared, shared_ranks), algorithm
    )
    largest = shape.largest_batch(size)
    if as_json:
        sizes = {"needed_mb": shape.needed_mb, "setting_mb": shape.setting_mb}
        terminal.write_records(
            [sizes | {"terms": shape.terms(), "size_mb": size, "largest_batch": largest}]
        )
        return
    from ccutool.cli.views.page import Page

    with Page() as page:
        page.heading(f"Set HCCL_BUFFSIZE={shape.setting_mb} or more, on every rank.")
        page.gap()
        page.table(
            ["for", ">bytes", ""],
            [[name, f"{count:,}", byte_size(count)] for name, count in shape.terms().items()],
            indent=2,
        )
        page.gap()
        if shape.chip == "950":
            page.line(
                f"The error line says {shape.needed_mb} MB; a 950 has twice the setting, less 1."
            )
        elif shape.chip == "a2":
            page.line("With less, an A2 only warns, and fails later.")
        page.line(
            f"HCCL_BUFFSIZE={size} allows "
            + (f"batches of up to {largest:,}." if largest else "no batch at all.")
        )
