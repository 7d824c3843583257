"""`gallery bench` on a loopback model that answers in 200 ms, beside a bare client and Inspect.

    python -m benchmarks.bench_speed [--tasks 1000] [--jobs 32] [--inspect PATH_TO_ITS_COMMAND]

`busy` is from the first request to the last reply, and `whole` is the command from start to exit.
"""

import argparse
import asyncio
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from pickers.display import Table

DELAY, MODEL = 0.2, "gpt-4o-mini"
CHOICE = {"index": 0, "message": {"role": "assistant", "content": "Oslo"}, "finish_reason": "stop"}
USAGE = {"prompt_tokens": 20, "completion_tokens": 1, "total_tokens": 21}
BODY = json.dumps(
    {
        "id": "1",
        "object": "chat.completion",
        "created": 0,
        "model": MODEL,
        "choices": [CHOICE],
        "usage": USAGE,
    }
)
REPLY = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(BODY)}\r\n\r\n{BODY}"
BARE = """
import json, sys
from langchain_openai import ChatOpenAI
questions = [json.loads(line)["input"] for line in open("tasks.jsonl")]
ChatOpenAI(model=sys.argv[1]).batch(questions, {"max_concurrency": int(sys.argv[2])})
"""
INSPECT = """
from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.scorer import includes

@task
def questions():
    return Task(dataset=json_dataset("tasks.jsonl"), scorer=includes())
"""


class Server:
    """`times` gets the start and the end of each request."""

    def __init__(self) -> None:
        self.times: list[float] = []
        loop = asyncio.new_event_loop()
        server = loop.run_until_complete(asyncio.start_server(self._serve, "127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        threading.Thread(target=loop.run_forever, daemon=True).start()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while head := (await reader.readuntil(b"\r\n\r\n")).lower():
                await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
                self.times.append(time.monotonic())
                await asyncio.sleep(DELAY)
                writer.write(REPLY.encode())
                self.times.append(time.monotonic())
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()


def timed(command: list[str], tasks: int, server: Server) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        rows = ({"input": f"Where is {n}?", "target": "Oslo"} for n in range(tasks))
        Path(folder, "tasks.jsonl").write_text("\n".join(map(json.dumps, rows)), "utf-8")
        Path(folder, "questions.py").write_text(INSPECT, "utf-8")
        env = {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "unused", "GALLERY_CACHE": folder}
        server.times.clear()
        started = time.monotonic()
        done = subprocess.run(
            command, cwd=folder, env=os.environ | env, capture_output=True, text=True
        )
        whole = time.monotonic() - started
    if done.returncode or len(server.times) != 2 * tasks:
        sys.exit(f"{command[0]} made {len(server.times) // 2} calls:\n{done.stdout}{done.stderr}")
    return server.times[-1] - server.times[0], whole


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=32)
    parser.add_argument("--inspect", default=shutil.which("inspect"))
    parser.add_argument("--scaling", action="store_true", help="also run ten times the tasks")
    args, server = parser.parse_args(), Server()
    jobs = str(args.jobs)
    ours = [sys.executable, "-m", "gallery", "bench", "plain", "--tasks", "tasks.jsonl"]
    ours += ["--writer", f"openai:{MODEL}", "--jobs", jobs]
    trials = [
        ("gallery bench", ours, args.tasks),
        *[("gallery bench", ours, 10 * args.tasks)] * args.scaling,
        ("ChatOpenAI.batch", [sys.executable, "-c", BARE, MODEL, jobs], args.tasks),
    ]
    if args.inspect:
        theirs = [args.inspect, "eval", "questions.py", "--model", f"openai/{MODEL}"]
        theirs += ["-M", "responses_api=false", "--max-connections", jobs, "--display", "none"]
        trials.append(("Inspect", theirs, args.tasks))
    rows = []
    for name, command, tasks in trials:
        ideal = DELAY * -(-tasks // args.jobs)
        shown = [f"{each:.1f} s, {each / ideal:.2f}x" for each in timed(command, tasks, server)]
        rows.append([name, tasks, f"{ideal:.1f} s", *shown])
    print(Table(["", "tasks", "ideal", "busy", "whole"], rows))


if __name__ == "__main__":
    main()
