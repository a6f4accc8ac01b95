"""What browser tests do again and again."""

OPEN = "fieldset:enabled"
PHONE = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True}
SHORT_PHONE = PHONE | {"viewport": {"width": 375, "height": 553}}
PATIENT = "[lab]\nwait_seconds = 900\nanswer_seconds = 900"


def press(page, name):
    """By keyboard, after which the next screen does not wait for a second tap."""
    page.get_by_role("button", name=name, disabled=False).press("Enter")


def begin(page):
    press(page, "I agree")
    press(page, "Start")
    return page


def enter(page, number):
    page.locator(f"{OPEN} [type=number]").fill(str(number))
    press(page, "Confirm")


def box_of(page, selector):
    return page.evaluate(
        "s => document.querySelector(s).getBoundingClientRect().toJSON()", selector
    )


def in_sight(page, selector):
    box, screen = box_of(page, selector), page.viewport_size
    across = box["x"] >= 0 and box["x"] + box["width"] <= screen["width"]
    return across and box["y"] >= 0 and box["y"] + box["height"] <= screen["height"]


def fits_across(page):
    """Whether the page, and all that one can press or fill in, is as narrow as its card."""
    return page.evaluate(
        """width => document.documentElement.scrollWidth <= width &&
        [...document.querySelectorAll(".card :is(button, input, select, textarea)")].every(
            part => part.getBoundingClientRect().right
                <= part.closest(".card").getBoundingClientRect().right
                && (!part.matches("button") || part.scrollWidth <= part.clientWidth))""",
        page.viewport_size["width"],
    )
