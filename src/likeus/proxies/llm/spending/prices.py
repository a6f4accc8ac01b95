"""What tokens cost."""

from functools import cache
from typing import NamedTuple

BATCH_SHARE = 0.5
"""Of the price, at both OpenAI and Anthropic."""
_TOKENS_PRICED = 1000


class Tokens(NamedTuple):
    input: int = 0
    output: int = 0
    cache_read: int = 0
    """Like `cache_write`, a part of `input`."""
    cache_write: int = 0

    def plus(self, other: "Tokens") -> "Tokens":
        return Tokens(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))


class Price(NamedTuple):
    """US dollars for a million tokens."""

    input: float
    output: float
    source: str = "as given"
    cache_read_share: float = 1.0
    """Of the price of input."""
    cache_write_share: float = 1.25

    def of(self, tokens: Tokens, batch: bool = False) -> float:
        read, written = tokens.cache_read, tokens.cache_write
        plain = max(tokens.input - read - written, 0)
        paid = plain + self.cache_read_share * read + self.cache_write_share * written
        return (
            (self.input * paid + self.output * tokens.output) / 1e6 * (BATCH_SHARE if batch else 1)
        )

    def most(self, input_tokens: int, output_tokens: int, batch: bool = False) -> float:
        """A server may write all of a prompt to its cache, which can cost more than reading it."""
        return self.of(Tokens(input_tokens, output_tokens, 0, input_tokens), batch)


FREE = Price(0.0, 0.0, "a local model")


@cache
def list_price(provider: str, model: str) -> Price | None:
    """The maker's price, from the table that comes with genai-prices. Nothing is fetched."""
    import genai_prices

    def priced(**more: int) -> genai_prices.types.PriceCalculation:
        usage = genai_prices.Usage(input_tokens=_TOKENS_PRICED, **more)
        return genai_prices.calc_price(usage, model, provider_id=provider)

    try:
        found = priced(output_tokens=_TOKENS_PRICED)
    except LookupError:
        return None
    if not found.input_price or not found.output_price:
        return None
    scale = 10**6 // _TOKENS_PRICED
    return Price(
        float(found.input_price * scale),
        float(found.output_price * scale),
        f"list price of {found.model.id} in genai-prices {genai_prices.__version__}",
        float(priced(cache_read_tokens=_TOKENS_PRICED).input_price / found.input_price),
        float(priced(cache_write_tokens=_TOKENS_PRICED).input_price / found.input_price),
    )


def given_price(dollars: tuple[float, ...], listed: Price | None) -> Price:
    """In, out and perhaps cached input. What is not given keeps the list price's proportions."""
    price = (listed or Price(0, 0))._replace(input=dollars[0], output=dollars[1], source="as given")
    if dollars[2:] and price.input:
        return price._replace(cache_read_share=dollars[2] / price.input)
    return price
