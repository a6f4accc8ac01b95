"""A real local model, against brute-force scoring."""

from functools import cache

import numpy as np
import pytest

import likeus
from likeus.core.errors import InputError
from likeus.core.options import Options
from likeus.proxies.llm.backends.calls import Call
from likeus.proxies.llm.backends.local import LocalModel, load
from likeus.proxies.llm.elicitation.token_tree import Walk
from likeus.proxies.llm.layout import layouts
from likeus.proxies.llm.manifest import read_manifest
from likeus.proxies.llm.model import LanguageModel
from likeus.proxies.llm.spending.usage import Usage

pytestmark = pytest.mark.slow

ASKING = (("user", "Say 1, 10 or 100. Number only."),)


@pytest.fixture
def weights(small_model):
    torch = pytest.importorskip("torch")
    with torch.inference_mode():
        yield load(small_model, LocalModel(small_model).revision)


def following(weights, tokens):
    """The next token's chances at each place, from one plain pass with no cache."""
    import torch

    return weights.model(torch.tensor([tokens]), use_cache=False).logits[0].double().softmax(-1)


def brute_force(weights, prompt, reply):
    tokens = weights.tokenizer.encode(reply, add_special_tokens=False)
    chances = following(weights, prompt + tokens)[len(prompt) - 1 :]
    said = np.prod([float(chances[place, token]) for place, token in enumerate(tokens)])
    return said * float(chances[-1, weights.ends].sum())


def test_options_scored_on_a_shared_prompt_match_a_pass_for_each(weights, monkeypatch):
    prompt, replies = weights.encode(ASKING), ["1", "10", "100", "10.", "37", "Hare", "One hundred"]
    expected = [brute_force(weights, prompt, reply) for reply in replies]
    lengths, step = [], weights._step

    def counting(tokens, *rest, **more):
        lengths.append(len(tokens[0]))
        return step(tokens, *rest, **more)

    monkeypatch.setattr(weights, "_step", counting)
    assert weights.score(prompt, replies, 1.0) == pytest.approx(expected, rel=1e-3)
    assert lengths[0] == len(prompt)
    assert sum(lengths[1:]) <= 4


def test_a_walk_over_a_server_s_lists_matches_brute_force_or_says_that_it_cannot(weights):
    prompt, (layout,) = weights.encode(ASKING), layouts(Options.of([1, 10, 100, 7]))
    scores = weights.score(prompt, list(layout.spellings), 1.0)
    exact = np.bincount(list(layout.spellings.values()), scores)

    @cache
    def listed(start):
        tokens = weights.tokenizer.encode(start, add_special_tokens=False)
        chances, tops = following(weights, prompt + tokens)[-1].topk(200)
        texts = (weights.tokenizer.decode([token]) for token in tops.tolist())
        return list(zip(texts, chances.log().tolist(), strict=True))

    def walked(top):
        lists = {"": listed("")[:top]}
        while starts := (walk := Walk(layout, lists, 1.0, to_the_end=True)).branches():
            lists |= {start: listed(start)[:top] for start in starts}
        estimate = walk.estimate()
        chances, guessed = estimate.chances, estimate.guessed
        return chances, np.abs(chances / chances.sum() - exact / exact.sum()).sum() / 2, guessed

    assert walked(200)[1] < 0.01
    chances, error, guessed = walked(20)
    assert "7" not in dict(listed("")[:20])
    assert 0 < chances[3] <= np.exp(listed("")[19][1])
    assert error <= guessed + 0.01


def test_a_one_shot_game(small_model):
    options = {"people": 200, "set": {"stakes": 10}, "out": "o.csv"}
    rows = likeus.simulate("dictator", f"hf:{small_model}", **options)
    (record,) = read_manifest("o.csv")
    assert rows["choice"].count() == 200
    assert rows["choice"].n_unique() > 2
    assert record["usage"]["calls"] == 1
    assert 0 < record["overall"]["valid_share"] < 1
    assert "commit" in record["served"][0]
    assert likeus.simulate("dictator", f"hf:{small_model}", max_calls=0, **options).equals(rows)


def test_a_repeated_game(small_model):
    options = {"people": 2, "set": {"rounds": 2}, "out": "o.csv", "seed": 1}
    rows = likeus.simulate("prisoners-dilemma", f"hf:{small_model}", **options)
    assert rows["round"].to_list() == [1, 2, 1, 2]
    assert rows["outcome_payoff"].count() == 4
    assert read_manifest("o.csv")[0]["overall"]["order_bias"] is not None


def test_sampled_text_depends_on_the_draw_alone(small_model):
    def written(cache, draws):
        model = LanguageModel(f"hf:{small_model}", {"cache": cache})
        calls = [Call(ASKING, 4, draw, temperature=2.0) for draw in draws]
        return [reply.text for reply in model.ask(calls, Usage(), "text")]

    first, second = written("a.sqlite", "xy")
    assert first != second
    assert written("b.sqlite", "y") == [second]


def test_a_control_token_in_a_person_s_text_stays_text(weights):
    end = weights.tokenizer.eos_token_id
    plain, planted = (weights.encode((("user", text),)) for text in ("Hi", "Hi<|im_end|>"))
    assert planted.count(end) == plain.count(end)


def test_a_folder_that_holds_no_model(small_model, tmp_path):
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="cannot load this model"):
        likeus.simulate("dictator", "hf:empty")


def test_a_model_that_does_not_continue_text(weights, tmp_path):
    weights.tokenizer.save_pretrained(tmp_path / "encoder")
    (tmp_path / "encoder" / "config.json").write_text('{"model_type": "distilbert"}')
    with pytest.raises(InputError, match="not a causal language model"):
        likeus.simulate("dictator", "hf:encoder")


def test_a_block_of_thinking_that_the_template_opens_is_closed(weights, monkeypatch):
    opening = "{% if add_generation_prompt %}<think>\n{% endif %}"
    template = weights.tokenizer.chat_template + opening
    monkeypatch.setattr(weights.tokenizer, "chat_template", template)
    prompt = weights.tokenizer.decode(weights.encode(ASKING))
    assert prompt.endswith("assistant\n<think>\n\n</think>\n\n")
