import pytest
from langchain_core.tools import tool

from gallery.architectures.lats import APPRAISER, Node, build, select
from gallery.steps.environments import Observation, Tools
from scripted import Chat, Sampler, Scorer


class Maze:
    """A path is the actions joined. Those in `ends` end it, with that reward."""

    def __init__(self, **ends):
        self.ends = ends

    def start(self, task):
        return Observation("RULES", hidden="")

    def step(self, state, action):
        path = state.hidden + action
        return Observation(f"at-{path}.", self.ends.get(path), path)


def walker(together=1):
    return Sampler(lambda p, n: "LESSON" if "What went wrong?" in p else "ab"[n % 2], together)


def fond_of(place):
    return Scorer(lambda prompt: {"high": 1.0} if "How sure" in prompt else float(place in prompt))


def search(world, model=None, judge=None, **settings):
    models = {"model": model or walker(), "judge": judge or fond_of("at-a.")}
    return build(**models, environment=world, **{"width": 2, **settings}).invoke({"task": "Go."})


def test_only_the_environment_can_end_the_search_with_success():
    result = search(Maze(), judge=fond_of("at-"), max_depth=2)
    assert all(decision.features.is_complete for decision in result["decisions"])
    assert (result["status"], result["answer"]) == ("out_of_budget", None)


def test_visits_and_means_match_a_hand_calculation_and_the_poor_sibling_is_revisited():
    result = search(Maze(aa=0.5, ab=0.2, ba=0.0, bb=1.0))
    assert (result["status"], result["actions"], result["answer"]) == ("done", ("b", "b"), "b")
    figures = {n.state.hidden: (n.visits, round(n.mean, 3)) for n in result["nodes"]}
    assert figures[""] == (3, 0.5)  # (0 + 0.5 + 1) / 3
    assert figures["a"] == (2, 0.75)  # (1 + 0.5) / 2
    assert figures["b"] == (2, 0.55)  # (0.1 + 1) / 2
    assert figures["ab"] == (1, 0.2)


@pytest.mark.parametrize(("exploration", "chosen"), [(0.2, 1), (1.0, 2)])
def test_selection_follows_uct(exploration, chosen):
    blank = Observation("")
    nodes = [
        Node(None, "", blank, 0, [0, 0]),
        Node(0, "a", blank, 0.9, [0, 0]),
        Node(0, "b", blank, 0.2),
    ]
    update = select({"nodes": nodes}, environment=Maze(), exploration=exploration, max_depth=6)
    assert update["here"] == chosen


def test_a_failed_rollouts_lesson_reaches_later_expansions_and_valuations():
    model, judge = walker(), fond_of("at-a.")
    search(Maze(aa=0, ab=0, baa=1), model, judge)
    turn = next(n for n, prompt in enumerate(model.prompts) if "What went wrong?" in prompt)
    assert "at-aa." in model.prompts[turn]
    assert not any("LESSON" in prompt for prompt in model.prompts[:turn])
    assert model.prompts[turn + 1 :] and all("LESSON" in p for p in model.prompts[turn + 1 :])
    assert all("RULES" in p for p in model.prompts[:turn])
    assert "LESSON" in judge.prompts[-1] and "LESSON" not in judge.prompts[0]


def test_the_picker_chooses_which_branch_is_tried_first():
    for place in "ab":
        result = search(Maze(aa=1, ba=1), judge=fond_of(f"at-{place}."))
        assert result["actions"] == (place, "a")


def test_a_spent_budget_gives_the_best_path_that_ended():
    result = search(Maze(aa=0.1, ab=0.6, ba=0.3, bb=0), max_steps=4)
    assert (result["status"], result["actions"]) == ("out_of_budget", ("a", "b"))
    assert len(result["nodes"]) == 7, "an action that is sampled again is the same child"


def test_the_calls_follow_the_formula_in_a_deep_rollout_and_siblings_overlap():
    result = search(Maze(), walker(together=2), max_depth=40, max_steps=1)
    assert result["status"] == "out_of_budget"
    assert (len(result["decisions"]), result["usage"]["calls"]) == (80, 40 * 2 + 80 * 3)


def test_confidence_never_lifts_a_dead_end_and_a_value_is_like_a_reward():
    properties = {
        "dead end": lambda o, value: o.is_complete or o.makes_progress or value <= 0.1,
        "scale": lambda o, value: 0 <= value <= 1,
    }
    assert not APPRAISER.audit(properties=properties).counter_examples


def test_code_measures_a_loop():
    world = Maze()
    world.step = lambda state, action: Observation("Nothing happens.")
    result = search(world, Chat("push"), width=1, max_depth=2, max_steps=1)
    assert [d.features.avoids_loops for d in result["decisions"]] == [True, False]


def test_a_reward_out_of_range_is_refused():
    with pytest.raises(ValueError, match="from 0 to 1"):
        search(Maze(a=10))


@pytest.mark.parametrize("given", [{}, {"environment": Maze(), "checker": print}])
def test_it_needs_one_place_to_act(given):
    with pytest.raises(ValueError, match="an environment or a checker"):
        build(model=Chat(""), **given)


@tool
async def stock(item: str) -> str:
    """How many there are."""
    if item != "lamp":
        raise KeyError(item)
    return "SEVENTEEN"


WAREHOUSE = Tools([stock], lambda task, answer: {"is the count": "17" in answer})


def test_tools_are_an_environment():
    model = Chat(
        lambda p: "17" if "SEVENTEEN" in p else 'I will look.\n```\nstock(item="lamp")\n```'
    )
    result = search(WAREHOUSE, model)
    assert (result["status"], result["answer"]) == ("done", "17")
    assert "How many there are." in model.prompts[0]


@pytest.mark.parametrize(
    ("action", "said"),
    [
        ('stock("lamp")', "Name each argument"),
        ("stock(item=open('x').read())", "Name each argument"),
        ('stock(item="lamp"', "Name each argument"),
        ('stock(item="lamp")(item="lamp")', "Name each argument"),
        ('stock(thing="lamp")', "no argument 'thing'"),
        ('stock(item="rug")', "The tool failed"),
    ],
)
def test_a_bad_call_is_an_observation(action, said):
    seen = WAREHOUSE.step(WAREHOUSE.start("Count."), action)
    assert said in seen.text and seen.reward is None


@pytest.mark.parametrize(
    "action",
    [
        '**Action:** stock(item="lamp")',
        'I will check: `stock(item="lamp")`.',
        'stock(\n  item="lamp",\n)\nOK?',
    ],
)
def test_a_call_is_read_as_models_write_it(action):
    assert WAREHOUSE.step(WAREHOUSE.start("Count."), action).text == "SEVENTEEN"


@pytest.mark.parametrize("max_depth", [1, 6])
def test_a_first_answer_that_beats_its_repairs_is_kept(max_depth):
    model = Chat(lambda prompt: "x" if "Failed" in prompt else "ABC")
    settings = {"picker": None, "max_depth": max_depth, "max_steps": 1}
    graph = build(model=model, checker=lambda _, a: {c: c in a for c in "ABCD"}, **settings)
    assert graph.invoke({"task": "Spell."})["answer"] == "ABC"
