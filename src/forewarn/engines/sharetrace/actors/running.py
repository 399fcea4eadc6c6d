"""A whole run on actors, from users' tables to each person's highest score."""

import os
import time
from pathlib import Path

from forewarn.engines.sharetrace.actors import partition
from forewarn.engines.sharetrace.actors.crew import hired
from forewarn.engines.sharetrace.actors.folder import Folder
from forewarn.engines.sharetrace.inputs import Inputs, Request
from forewarn.engines.sharetrace.propagation import Propagated
from forewarn.tables.read import Source
from forewarn.tables.table import plural


def run_on_actors(
    contacts: Source,
    request: Request,
    count: int,
    address: str | None,
    method: partition.Method | None,
) -> tuple[Inputs, Propagated, list[str]]:
    """Also returns the summary's notes on how the run went."""
    is_folder = isinstance(contacts, str | os.PathLike) and Path(contacts).expanduser().is_dir()
    graph = None
    if method == "metis" or not is_folder:
        inputs = Inputs(contacts, request)
        graph = inputs.load_graph()
    start = time.perf_counter()
    with hired(count, address) as crew:
        ready = time.perf_counter()
        if graph is None:
            method = "hash"
            folder = Folder(crew, Path(contacts).expanduser(), request.reading, request.window)
            inputs = Inputs(folder.table, request)
            inputs.numbered(*folder.load(inputs.evidence, inputs.timeline, request.rules.buffer))
        elif (method := method or partition.suitable_method(graph, count)) == "metis":
            crew.share_out(graph, partition.by_metis(graph, count))
        else:
            crew.share_out(graph, partition.by_hash(inputs.ids, count))
        crew.deal(inputs.scores)
        shared = time.perf_counter()
        result = crew.propagate(request.rules)
        account = (
            f"{plural(count, 'actor')}: start-up {ready - start:.1f} s, partitioning by "
            f"{'METIS' if method == 'metis' else method} {shared - ready:.1f} s, propagation "
            f"{crew.traffic.seconds:.2f} s; {plural(crew.traffic.posted, 'message')} between "
            f"actors; the largest took {max(crew.peak_bytes()) / 1e6:,.0f} MB"
        )
    return inputs, result, [account]
