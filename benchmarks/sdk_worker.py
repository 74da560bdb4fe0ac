"""The process that `benchmarks.sdk` times: python -m benchmarks.sdk_worker AGENT URL CASES."""

import sys
from typing import Any

from evalplatform_sdk import evaluate

CONCURRENCY = 64
MODEL = "stand-in"


def chat_agent(url: str) -> Any:
    return {"model": {"base_url": url, "name": MODEL}}


def openai_function(url: str) -> Any:
    """The very function that pydantic-evals is given."""
    from openai import AsyncOpenAI, DefaultAioHttpClient

    client = AsyncOpenAI(base_url=url, api_key="unused", http_client=DefaultAioHttpClient())

    async def task(text: str) -> str:
        reply = await client.chat.completions.create(
            model=MODEL, messages=[{"role": "user", "content": text}]
        )
        return reply.choices[0].message.content or ""

    return task


def main(agent: str, url: str, count: str) -> None:
    cases = [
        {"id": str(i), "input": f"case {i}", "expected": f"case {i}"} for i in range(int(count))
    ]
    made = {"chat": chat_agent, "function": openai_function}[agent](url)
    report = evaluate(
        made,
        cases,
        functions=["exact_match"],
        concurrency=CONCURRENCY,
        progress=False,
        upload=False,
    )
    print(report.pass_count, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
