"""An editor's attach, break, inspect and continue, through `warpspy dap`."""

import json
import re

from .harness import Failure, line_of, test
from .subject import BLOCK, INDEX, SOURCE, THREAD, TOTAL, start_held

HEADER = re.compile(rb"Content-Length: (\d+)\r\n\r\n")


class Editor:
    def __init__(self, session):
        self.session = session
        self.adapter = session.background("dap")
        self.sequence = 0

    def messages(self):
        data, position = self.adapter.output_path.read_bytes(), 0
        while header := HEADER.match(data, position):
            position = header.end() + int(header[1])
            if position <= len(data):
                yield json.loads(data[header.end() : position])

    def await_message(self, **fields):
        def find():
            return next((m for m in self.messages() if fields.items() <= m.items()), None)

        return self.session.until(f"a message with {fields}", find)

    def send(self, command, **arguments):
        self.sequence += 1
        request = {"seq": self.sequence, "type": "request", "command": command}
        body = json.dumps(request | {"arguments": arguments}).encode()
        self.adapter.send(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        return self.sequence

    def response(self, sequence):
        response = self.await_message(type="response", request_seq=sequence)
        if not response["success"]:
            raise Failure(f"{response['command']} failed: {response.get('message')}")
        return response.get("body", {})

    def request(self, command, **arguments):
        return self.response(self.send(command, **arguments))

    def stop_at_result(self, command, **arguments):
        """Attaches or launches, and returns the stopped thread's id and its top frame."""
        local = str(self.session.stage / "examples")
        line = line_of(SOURCE, "result")
        condition = f"blockIdx.x == {BLOCK} && threadIdx.x == {THREAD}"
        self.request("initialize", adapterID="warpspy", linesStartAt1=True, pathFormat="path")
        started = self.send(command, sourceMap={"/warpspy/examples": local}, **arguments)
        self.await_message(event="initialized")
        self.request(
            "setBreakpoints",
            source={"path": f"{local}/{SOURCE}"},
            breakpoints=[{"line": line, "condition": condition}],
        )
        self.request("configurationDone")
        self.response(started)
        stopped = self.await_message(event="stopped")["body"]
        self.session.equal(stopped["reason"], "breakpoint", "the reason")
        frame = self.request("stackTrace", threadId=stopped["threadId"])["stackFrames"][0]
        where = (frame["source"]["path"], frame["line"])
        self.session.equal(where, (f"{local}/{SOURCE}", line), "the top frame")
        return stopped["threadId"], frame


@test()
def attach_break_inspect_continue(session):
    job = start_held(session)
    editor = Editor(session)
    thread, frame = editor.stop_at_result("attach", processId=job.pid)
    session.contains([t["id"] for t in editor.request("threads")["threads"]], thread, "threads")
    shown = {
        variable["name"]: variable["value"]
        for scope in editor.request("scopes", frameId=frame["id"])["scopes"]
        for variable in editor.request("variables", variablesReference=scope["variablesReference"])[
            "variables"
        ]
    }
    session.check({"settings", "value"} <= set(shown), f"the variables are {list(shown)}")
    result = editor.request("evaluate", expression="history[0]", frameId=frame["id"])["result"]
    session.equal(result, str(INDEX), "history[0]")
    memory = editor.request("readMemory", memoryReference=hex(job.fact("input") + 4), count=4)
    session.equal(memory["data"], "AQAAAA==", "input[1] in base64")
    pointer = frame["instructionPointerReference"]
    listing = editor.request("disassemble", memoryReference=pointer, instructionCount=4)
    session.equal(len(listing["instructions"]), 4, "the instructions listed")
    editor.request("continue", threadId=thread)
    job.ends_with(0)
    session.equal(job.fact("total"), TOTAL, "the program's total")


@test()
def launch(session):
    editor = Editor(session)
    program = session.stage / "examples" / "debug_subject"
    thread, _ = editor.stop_at_result("launch", program=str(program), cwd=str(program.parent))
    editor.request("continue", threadId=thread)
    session.equal(editor.await_message(event="exited")["body"]["exitCode"], 0, "the exit code")


@test(alone=True)
def pause_and_disconnect(session):
    job = session.hang("fill_gpu")
    editor = Editor(session)
    editor.request("initialize", adapterID="warpspy")
    started = editor.send("attach", processId=job.pid)
    editor.await_message(event="initialized")
    editor.request("configurationDone")
    editor.response(started)
    editor.request("pause", threadId=editor.request("threads")["threads"][0]["id"])
    editor.await_message(event="stopped")
    threads = editor.request("threads")["threads"]
    session.check(2 <= len(threads) <= 10, f"{len(threads)} threads for two groups of warps")
    editor.request("disconnect")
    job.wait_for_state("standby")
    job.release()
