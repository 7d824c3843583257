"""What a call costs, in US dollars at list price, from the copy of genai-prices that is installed."""

from functools import cache, lru_cache
from typing import Any

from langchain_core.language_models import BaseChatModel

from pickers.clients import name_of, scores_options

EMBEDDED = "local"
_PROVIDERS = {"google_genai": "google", "google_vertexai": "google", "azure_openai": "azure"}


def billed_as(model: BaseChatModel) -> str:
    return EMBEDDED if scores_options(model) else name_of(model)


@lru_cache(4096)
def price(model: str, read: int, written: int) -> float | None:
    """None where it is not known, as for a model on your own server, or a reply that counts no tokens."""
    if model == EMBEDDED:
        return 0.0
    if not (read or written) or (listing := _listing(model)) is None:
        return None
    from genai_prices import Usage

    usage = Usage(input_tokens=read, output_tokens=written)
    return float(listing.model.calc_price(usage, listing.provider).total_price)


def is_priced(model: str) -> bool:
    return price(model, 1, 1) is not None


@cache
def _listing(model: str) -> Any:
    from genai_prices import Usage, calc_price

    provider, _, name = model.partition("#")[0].partition(":")
    usage = Usage(input_tokens=1000, output_tokens=1000)
    try:
        found = calc_price(usage, name, provider_id=_PROVIDERS.get(provider, provider))
    except LookupError:
        return None
    return found if found.total_price else None


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    if amount == 0 or amount >= 0.1:
        return f"${amount:,.2f}"
    return "$" + f"{float(f'{amount:.2g}'):.12f}".rstrip("0")
