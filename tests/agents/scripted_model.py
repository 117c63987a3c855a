"""A model that follows a script, behind the APIs of Anthropic, OpenAI and Google.

    python scripted_model.py PORT STEPS COMMAND...

STEPS is a JSON list. Each request that offers a shell gets the next step: a shell command to run, or null to end the
turn. This serves while COMMAND runs, and then prints a JSON list: for each step, the conversation as the model saw it.
"""

import json
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

DONE = "Done."


def anthropic(command, call_id):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{call_id}", "type": "message", "role": "assistant", "content": [], "usage": usage}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": DONE}
    if command:
        block = {"type": "tool_use", "id": call_id, "name": "Bash", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": command})}
    return [
        {"type": "message_start", "message": message | {"model": "scripted"}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if command else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def openai(command, call_id):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": DONE}]}
    if command:
        arguments = json.dumps({"cmd": command, "login": False, "yield_time_ms": 30_000})
        item = {"type": "function_call", "name": "exec_command", "call_id": call_id, "arguments": arguments}
    return [
        {"type": "response.created", "response": {"id": call_id}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": call_id}},
    ]


def google(command, _call_id):
    part = {"functionCall": {"name": "run_shell_command", "args": {"command": command}}} if command else {"text": DONE}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


# By the end of the address: how to answer, and the request's field that holds the conversation.
APIS = {"/messages": (anthropic, "messages"), "/responses": (openai, "input"), "Content": (google, "contents")}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        api = next((api for end, api in APIS.items() if self.path.partition("?")[0].endswith(end)), None)
        if api is None:
            return self.send_error(404)
        answer, field = api
        steps, seen, command = self.server.steps, self.server.seen, None
        if request.get("tools"):  # The others ask for a title or a summary.
            command = steps[len(seen)] if len(seen) < len(steps) else None
            seen.append(request[field])
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in answer(command, f"call_{len(seen)}"):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        return None


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Model)
    server.steps, server.seen = json.loads(sys.argv[2]), []
    Thread(target=server.serve_forever, daemon=True).start()
    agent = subprocess.run(sys.argv[3:], stdin=subprocess.DEVNULL, stdout=sys.stderr)
    print(json.dumps(server.seen))
    sys.exit(agent.returncode)
