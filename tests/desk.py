"""A user's folder for `gallery bench`, and a model on the fake server that can use its tool."""

import json
import re
from pathlib import Path

from fake_server import Say

MODEL = "openai:gpt-4o-mini"
TOOLS = '''
from langchain_core.tools import tool

@tool
def carrier(order: int) -> str:
    """Who carries an order."""
    return f"Carrier{order}x"
'''
AGENT = f"""
from langchain.agents import create_agent
from langchain.chat_models import init_chat_model
from tools import carrier

graph = create_agent(init_chat_model({MODEL!r}, max_retries=0), [carrier])
"""


def lay_out(tasks=12):
    rows = "".join(f"Who carries order {n}?,Carrier{n}x\n" for n in range(tasks))
    for name, text in {
        "q.csv": f"Question,Answer\n{rows}",
        "tools.py": TOOLS,
        "agent.py": AGENT,
    }.items():
        Path(name).write_text(text, "utf-8")


def clerk(request):
    last = request["messages"][-1]
    if schema := request.get("response_format"):
        fields = schema["json_schema"]["schema"]["properties"]
        return Say(json.dumps({n: f.get("type") == "boolean" or "?" for n, f in fields.items()}))
    if last["role"] == "tool":
        return Say(f"It is {last['content']}.")
    if request.get("tools"):
        return Say(None, calls=[("carrier", {"order": int(re.search(r"\d+", last["content"])[0])})])
    return Say("I don't know.")


def runs_in(folder="gallery-out"):
    return list(map(json.loads, Path(folder, "runs.jsonl").read_bytes().splitlines()))
