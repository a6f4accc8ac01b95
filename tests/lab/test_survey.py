"""A Qualtrics survey is answered in a browser."""

from pathlib import Path

import pytest

from tests.lab.browsing import PHONE, fits_across

pytestmark = pytest.mark.slow
pytest.importorskip("playwright.sync_api")
EXAMPLE = Path(__file__).parents[2] / "examples" / "cups.qsf"
STUDY = f"[[tasks]]\nname = '{EXAMPLE}'"


def test_each_kind_of_question_has_a_form_whose_answers_are_exported(serve, visit):
    lab = serve(STUDY)
    page = visit(lab.url, **PHONE)

    def press(name, then):
        assert fits_across(page)
        page.get_by_role("button", name=name).press("Enter")
        page.get_by_text(then).first.wait_for()

    press("I agree", "This survey about cafes")
    press("Yes", "you save 0.50")
    for statement, answer in (("fair", "Agree"), ("waste", "Neither"), ("money", "Disagree")):
        row = page.get_by_role("radiogroup", name=statement)
        row.get_by_role("radio", name=answer, exact=True).check()
    press("Continue", "bring a cup")
    for field, chance in zip(page.locator("[type=number]").all(), ("30", "80"), strict=True):
        field.fill(chance)
    press("Continue", "do you buy there")
    press("Continue", "at least 1")
    for name in ("None of these", "Tea", "Juice"):
        page.get_by_label(name).check()
    press("Continue", "How often do you buy Tea, Juice?")
    press("Daily", "Rank what matters")
    for name, rank in (("Price", "2"), ("Taste", "1"), ("Waste", "3")):
        page.get_by_role("combobox", name=name).select_option(rank)
    press("Continue", "spend what it saves")
    page.get_by_role("spinbutton", name="Wages").fill("60")
    press("Continue", "add up to 100")
    page.get_by_role("spinbutton", name="Charity").fill("40")
    press("Continue", "How old")
    page.get_by_role("spinbutton").fill("41")
    press("Confirm", "tell the cafe")
    page.get_by_role("textbox").fill("<b>Good</b> idea")
    press("Continue", "The cafe was made up")
    press("Continue", "completion code")
    rows = lab.rows()
    assert dict(rows.select("item", "choice").rows()) == {
        **{"consent": "1", "view_1": "4", "view_2": "3", "view_3": "2"},
        **{"chance_1": "30", "chance_2": "80", "often": "3", "age": "41", "why": "(free text)"},
        **{"drinks_1": "0", "drinks_2": "1", "drinks_3": "1", "drinks_4": "0"},
        **{"matters_1": "2", "matters_2": "1", "matters_3": "3"},
        **{"spend_1": "0", "spend_2": "60", "spend_3": "40"},
    }
    assert rows["outcome_text"][-1] == "<b>Good</b> idea"
    assert set(rows["condition"]) == {"discount"}


def test_people_are_held_to_checks_that_stand_ins_are_spared(serve):
    lab = serve(
        """
        [[tasks]]
        name = "t"
        items = [
            { name = "sum", kind = "number", text = "What is 250 + 3?" },
            { name = "note", kind = "text", text = "You said {sum}.", optional = true },
        ]
        flow = ["sum", { show_if = "{sum} != 253", end = true }, "note"]
        """
    )
    right, wrong = lab.join(), lab.join()
    assert wrong.send(wrong.move(), "many").status_code == 422
    wrong.finish(lambda move: "250")
    right.answer("253")
    assert (
        right.view(lambda v: v.get("move") and v["move"]["item"] == "note")["move"]["question"]
        == "You said 253."
    )
    right.finish(lambda move: "")
    assert lab.rows().select("item", "choice").rows() == [
        ("sum", 253),
        ("note", None),
        ("sum", 250),
    ]
