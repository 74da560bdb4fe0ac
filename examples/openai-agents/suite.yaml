name: OpenAI Agents SDK agent
agent:
  name: openai-agents-support
  kind: command
  # -E keeps another environment's PYTHONPATH out of this one.
  run: [.venv/bin/python, -E, -m, evalplatform_sdk, "support_agent:answer"]
  safe_to_retry: true
cases: ../cases.yaml
functions:
  - contains
  - {id: tool_calls, required: true}
pass_threshold: 90
# Each case that runs at once has a process of its own.
concurrency: 2
