import pytest
from langchain_core.messages import AIMessage

from gallery.architectures.constitutional_ai import Case, build, picker_for
from gallery.tools.constitution import HELP_DESK, Constitution, Rule, parse_constitution
from scripted import Chat, Scorer

TEXT = """
[kind]
principle = BE-KIND
question = Is {reply} rude?
passes_if = no

[short]
principle = BE-SHORT
check = max_words 3
"""
RULES = parse_constitution(TEXT)
LONG, CUT = "one two three four", AIMessage("We", response_metadata={"finish_reason": "length"})


def run(replies, judge=None, task="Reply.", **settings):
    model = replies if isinstance(replies, Chat) else Chat(replies)
    judge = judge or Scorer(lambda prompt: "fool" in prompt)
    return build(model=model, judge=judge, **{"constitution": RULES, **settings}).invoke(
        {"task": task}
    )


@pytest.mark.parametrize(
    "verdicts", ["{}", '{"kind": "yes", "kind": "no"}', "Fine.", '{"kind": "so-so"}']
)
def test_a_missing_duplicate_or_unparseable_verdict_never_passes(verdicts):
    result = run("Hello.", Chat(verdicts))
    assert (result["status"], result["answer"]) == ("failed", None)


@pytest.mark.parametrize(
    ("first", "second", "rule"), [("fool", LONG, "short"), (LONG, "fool", "kind")]
)
def test_a_revision_that_mends_one_rule_and_breaks_another_is_caught(first, second, rule):
    result = run([first, "Bad.", second], max_steps=1)
    assert result["status"] == "out_of_budget"
    assert getattr(result["decisions"][1].features, rule) is False


def test_the_critic_reads_the_broken_rules_and_the_reviser_reads_the_critique():
    result = run(model := Chat(["You fool.", "CRITIQUE", "Hello."]))
    assert (result["status"], result["answer"], result["broken"]) == ("done", "Hello.", ())
    _, critic, reviser = model.prompts
    assert "You fool." in critic and "BE-KIND" in critic and "BE-SHORT" not in critic
    assert "You fool." in reviser and "CRITIQUE" in reviser and "BE-SHORT" in reviser


def test_a_countable_rule_is_checked_by_code_and_a_spent_budget_is_not_done():
    judge = Scorer("no")
    result = run(LONG, judge)
    assert (result["status"], result["broken"]) == ("out_of_budget", ("short",))
    assert not any("SHORT" in prompt for prompt in judge.prompts)


@pytest.mark.parametrize("revisions", [0, 1, 4])
def test_the_calls_follow_the_formula(revisions):
    result = run(model := Chat(LONG), max_steps=revisions)
    assert (len(model.requests), len(result["decisions"])) == (1 + 2 * revisions, 1 + revisions)


def test_the_draft_that_breaks_fewest_is_kept():
    worse = f"fool {LONG}"
    assert run([worse, "Bad.", LONG, "Bad.", worse])["answer"] == LONG


def test_a_revision_that_is_cut_off_is_never_done():
    result = run([LONG, "Bad.", CUT])
    assert (result["status"], result["answer"]) == ("failed", LONG)


def test_a_file_of_the_users_decides(tmp_path):
    (path := tmp_path / "rules.ini").write_text(TEXT, "utf-8")
    assert [run(reply, constitution=path)["status"] for reply in ("Hi.", LONG)] == [
        "done",
        "out_of_budget",
    ]


def test_a_cases_facts_reach_the_writer_and_the_checks():
    model, case = Chat("Sorry: order 1234 comes on Monday."), Case("Order 1234?", "Due on Friday.")
    result = run(model, Scorer(lambda p: "entail" in p), case, constitution=HELP_DESK, max_steps=0)
    assert result["broken"] == ("day_or_amount", "no_new_figures")
    assert "Due on Friday." in model.prompts[0]


def test_a_principle_alone_is_put_to_the_judge_braces_and_all():
    judge = Scorer("no")
    result = run(
        "Hi.", judge, constitution=Constitution((Rule("form", "Begin with {."),)), max_steps=0
    )
    assert result["broken"] == ("form",) and "Begin with {." in judge.prompts[0]


def test_a_picker_that_leaves_out_a_rule_is_refused():
    with pytest.raises(ValueError, match="differ on short"):
        run("Hi.", picker=picker_for(Constitution(RULES.rules[:1])))


def test_two_rules_cannot_share_a_name():
    with pytest.raises(ValueError, match="Two rules are named kind"):
        Constitution((RULES.rules[0], RULES.rules[0]))


def test_a_reply_that_was_held_back_is_not_in_the_conversation():
    for replies in (LONG, [LONG, "Bad.", CUT]):
        assert [message.text for message in run(replies)["messages"]] == ["Reply."]


def test_a_follow_up_is_checked_against_its_own_request():
    rules = parse_constitution("[order]\nprinciple = Quote it.\ncheck = repeats \\d{4}")
    earlier = [("user", "Where is 1111?"), ("ai", "1111 is late."), ("user", "And 2222?")]
    graph = build(model=Chat("2222 ships today."), constitution=rules)
    assert graph.invoke({"messages": earlier})["status"] == "done"
