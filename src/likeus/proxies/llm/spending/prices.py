"""What tokens cost."""

from functools import cache
from typing import NamedTuple

_TOKENS_PRICED = 1000


class Price(NamedTuple):
    """US dollars for a million tokens."""

    input: float
    output: float
    source: str = "as given"

    def of(self, input_tokens: float, output_tokens: float) -> float:
        return (self.input * input_tokens + self.output * output_tokens) / 1e6


FREE = Price(0.0, 0.0, "a local model")


@cache
def list_price(provider: str, model: str) -> Price | None:
    """The maker's price, from the table that comes with genai-prices. Nothing is fetched."""
    import genai_prices

    usage = genai_prices.Usage(input_tokens=_TOKENS_PRICED, output_tokens=_TOKENS_PRICED)
    try:
        found = genai_prices.calc_price(usage, model, provider_id=provider)
    except LookupError:
        return None
    if not found.input_price or not found.output_price:
        return None
    scale = 10**6 // _TOKENS_PRICED
    source = f"list price of {found.model.id} in genai-prices {genai_prices.__version__}"
    return Price(float(found.input_price * scale), float(found.output_price * scale), source)
