"""`gallery ask`"""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from tqdm import tqdm

from gallery.architectures.common import Graph
from gallery.commands import options
from gallery.models import Models, connect
from gallery.models.roles import check_reachable
from gallery.steps.outcomes import headline
from gallery.suite import catalogue
from gallery.tools.documents import open_documents
from gallery.tools.index_cache import ENTITIES, folder_for
from gallery.tools.memory import Memory
from gallery.tools.retrieval import FaissRetriever
from pickers import SetupError
from pickers.display import cell

MAX_QUESTION = 2000  # characters
GRAPH_PASSAGES = 1000  # GraphRAG makes a model call for each

# What each `build` needs so that every answer comes from the documents.
SETTINGS: dict[str, dict[str, Any]] = {
    "agentic_rag": {"gate": None},
    "corrective_rag": {},
    "self_rag": {"gate": None},
    "adaptive_rag": {"always_search": True},
    "graph_rag": {},
}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("name", metavar="NAME", help=", ".join(SETTINGS))
    add("question", metavar="QUESTION")
    add("--docs", required=True, metavar="PATH", help="a document, or a folder of them")
    add("--json", action="store_true", help="print the status, the answer and the sources as JSON")
    add("--max-passages", type=options.positive, metavar="N", help="for graph_rag, default 1000")
    options.add_models(parser)


def act(args: Namespace) -> int:
    (lesson,) = catalogue.find([args.name])
    name = lesson.module
    if name not in SETTINGS:
        raise SetupError(f"{name} does not answer from documents. Use {', '.join(SETTINGS)}.")
    question = " ".join(args.question.split())
    if not 0 < len(question) <= MAX_QUESTION:
        raise SetupError(f"The question must have 1 to {MAX_QUESTION:,} characters.")
    models = connect(lesson.name, mode="live", **options.flagged_models(args))
    check_reachable(models)
    limit = args.max_passages or (GRAPH_PASSAGES if name == "graph_rag" else None)
    retriever = open_documents(args.docs, models.embedder, max_passages=limit)
    with _graph(name, models, retriever, Path(args.docs)) as graph:
        result = graph.invoke({"task": question})
    report = {
        "version": 1,
        "status": result["status"],
        "answer": result.get("answer"),
        "sources": [
            {key: source.metadata[key] for key in ("file", "place")} | {"text": source.page_content}
            for source in result.get("sources", [])
        ],
        "error": result.get("error"),
        "usage": result["usage"],
    }
    print(json.dumps(report) if args.json else _readable(report))
    return int(result["status"] == "failed")


@contextmanager
def _graph(name: str, models: Models, retriever: FaissRetriever, docs: Path) -> Iterator[Graph]:
    module = import_module(f"gallery.architectures.{name}")
    reader = models.writer if hasattr(module, "as_agent") else models.judge
    build = partial(module.build, reader, models.judge)
    if name != "graph_rag":
        yield build(retriever=retriever, **SETTINGS[name])
        return
    with Memory(folder_for(docs) / ENTITIES) as store:
        yield build(
            documents=retriever.documents,
            embedder=models.embedder,
            vectors=retriever,
            store=store,
            max_passages=len(retriever.documents),
            progress=partial(tqdm, desc="Finding entities", unit=" passages", delay=1),
        )


def _readable(report: dict[str, Any]) -> str:
    lines = [cell(headline(report))]
    for source in report["sources"]:
        lines += ["", cell(f"{source['file']}, {source['place']}:"), f"  {cell(source['text'])}"]
    return "\n".join(lines)
