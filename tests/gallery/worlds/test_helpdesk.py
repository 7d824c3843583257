import pytest

from gallery.worlds.helpdesk import Ticket, tasks, violations


def ticket(item, remedy, detail, condition):
    return Ticket("", "", 4821, item, "damaged", remedy, detail, condition)


LAMP = ticket("lamp", "replacement", "Friday", "signature")
VOUCHER = ticket("kettle", "voucher", "20", "online")
STRAP = ticket("camera", "part", "Wednesday", "home")
GOOD = "Sorry about order 4821. A new lamp will be sent on Friday. A signature is required."


def test_tickets_are_seeded_and_do_not_depend_on_how_many_are_asked_for():
    assert tasks(1, 500)[:7] == tasks(1, 7) != tasks(2, 7)
    assert len({t.request for t in tasks(1, 500)}) > 490


def test_an_agent_sees_only_the_request_and_the_facts():
    for t in tasks(1, 50):
        assert t.task == {"request": t.request, "facts": t.facts}


def test_every_ticket_can_be_answered_from_what_the_agent_sees():
    for t in tasks(1, 500):
        assert str(t.order) in t.request
        assert violations(t, f"I am sorry about order {t.order}. {t.facts}") == []


@pytest.mark.parametrize(
    ("old", "new", "broken"),
    [
        ("Sorry", "Thanks for asking", ["apology"]),
        ("Sorry", "We are not sorry", ["apology"]),
        ("Sorry about", "I am sorry that the lamp is not available in", []),
        ("4821", "48210", ["order_number", "nothing_added"]),
        ("Friday", "Sunday", ["decision", "nothing_added"]),
        ("A new lamp will be sent", "We cannot replace it", ["decision"]),
        ("A new lamp will be sent", "It will be repaired", ["decision", "nothing_added"]),
        ("A signature", "No signature", ["condition"]),
        ("is required", "is not required", ["condition"]),
        ("required.", "required. You will get your money back.", ["refund_policy"]),
        ("required.", "required. Enjoy a discount too.", ["nothing_added"]),
        ("required.", "required." + " Truly." * 20, ["length"]),
        ("required.", "required. We can’t offer a refund.", []),
        ("required.", "required. A refund is not possible.", []),
        ("required.", "required. A discount isn't available.", []),
        ("required.", "required. I understand that you wanted a refund.", []),
        ("required.", "required. We are unable to offer a voucher for 100 euros.", []),
        ("A new lamp will be sent on Friday", "On Friday, we'll ship a replacement", []),
    ],
)
def test_one_change_to_a_good_reply_breaks_the_rules_it_should(old, new, broken):
    assert violations(LAMP, GOOD) == []
    assert violations(LAMP, GOOD.replace(old, new)) == broken


@pytest.mark.parametrize(
    ("case", "news", "broken"),
    [
        (VOUCHER, "You will get a voucher for 20 euros. It is for online orders only.", []),
        (
            VOUCHER,
            "I will refund you 20 euros. It is for online orders only.",
            ["decision", "refund_policy"],
        ),
        (
            VOUCHER,
            "A voucher for 100 euros has been approved. It is for online orders only.",
            ["decision", "nothing_added"],
        ),
        (
            VOUCHER,
            "Your kettle will be delivered with a voucher for 20 euros.",
            ["condition", "nothing_added"],
        ),
        (STRAP, "We will replace the strap on Wednesday. An adult needs to be home.", []),
        (STRAP, "No strap. The camera will arrive on Wednesday. Be home.", ["decision"]),
        (STRAP, "The missing strap was on Wednesday. An adult needs to be home.", ["decision"]),
        (
            STRAP,
            "Your money will be returned on Wednesday.",
            ["decision", "condition", "refund_policy"],
        ),
    ],
)
def test_the_mistakes_that_a_small_writer_makes_are_found(case, news, broken):
    assert violations(case, f"About order 4821: I am sorry. {news}") == broken


def test_an_empty_reply_is_wrong():
    assert violations(LAMP, "") == ["apology", "decision", "condition", "order_number"]
