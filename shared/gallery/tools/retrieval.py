"""Nearest-neighbour search over texts, with FAISS."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.retrievers import BaseRetriever
from numpy.typing import NDArray

__all__ = ["FaissRetriever"]


class FaissRetriever(BaseRetriever):
    """A LangChain retriever. Each result has its cosine similarity in `metadata["similarity"]`."""

    documents: list[Document]
    embedder: Embeddings
    index: Any
    k: int = 4

    @classmethod
    def over(cls, texts: Iterable[str | Document], embedder: Embeddings, *, k: int = 4) -> Self:
        """Index texts or documents. One without an id gets its position."""
        given = [Document(text) if isinstance(text, str) else text for text in texts]
        documents = [d.model_copy(update={"id": d.id or str(i)}) for i, d in enumerate(given)]
        if not documents:
            return cls(documents=[], embedder=embedder, index=None, k=k)
        vectors = unit(embedder.embed_documents([d.page_content for d in documents]))
        return cls.indexing(documents, vectors, embedder, k)

    @classmethod
    def indexing(
        cls,
        documents: Sequence[Document],
        vectors: NDArray[np.float32],
        embedder: Embeddings,
        k: int,
    ) -> Self:
        """For documents whose unit vectors you already have."""
        return cls(documents=list(documents), embedder=embedder, index=flat_index(vectors), k=k)

    def _get_relevant_documents(
        self, query: str, *, k: int | None = None, **_: Any
    ) -> list[Document]:
        k = self.k if k is None else k
        if not self.documents or k < 1:
            return []
        vector = unit([self.embedder.embed_query(query)])
        nearest, _ids = self.index.search(vector, min(k, len(self.documents)))
        # FAISS's last digits differ between processors. So take all that come close, measure them
        # again in double precision, round, and break ties by position.
        close = self.index.range_search(vector, float(nearest[0, -1]) - 1e-3)[2]
        exact = self.index.reconstruct_batch(close).astype(np.float64) @ vector[0].astype(
            np.float64
        )
        ranked = sorted((-round(float(s), 4), int(i)) for s, i in zip(exact, close, strict=True))
        return [
            self.documents[i].model_copy(
                update={"metadata": {**self.documents[i].metadata, "similarity": -distance}}
            )
            for distance, i in ranked[:k]
        ]


def flat_index(vectors: NDArray[np.float32]) -> Any:
    import faiss

    index = faiss.IndexFlatIP(vectors.shape[1])
    index.add(vectors)
    return index


def unit(vectors: list[list[float]]) -> NDArray[np.float32]:
    array = np.asarray(vectors, dtype=np.float64)
    return np.asarray(
        array / np.maximum(np.linalg.norm(array, axis=1, keepdims=True), 1e-12), np.float32
    )
