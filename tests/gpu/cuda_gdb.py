"""cuda-gdb, which needs ptrace, as a second opinion."""

import re

FRAME = re.compile(r"^#\d+ +(?:0x\w+ in )?([\w:]+).* at (?:\S*/)?(\S+):(\d+)", re.MULTILINE)
REGISTER = re.compile(r"^(U?[RP]\d+) +(0x[0-9a-f]+)", re.MULTILINE)
VALUE = re.compile(r"^@(\S+) =(.*)$", re.MULTILINE)


def start(session, *commands, arguments=()):
    script = [word for command in ("set width 0", *commands) for word in ("-ex", command)]
    command = [session.tool("cuda-gdb"), "-nx", "-batch", *script, *arguments]
    return session.spawn("cuda-gdb", command, confine=None)


def run(session, *commands, arguments=()):
    debugger = start(session, *commands, arguments=arguments)
    debugger.child.stdin.close()
    debugger.wait()
    return debugger.output


def show(expressions):
    """Commands whose output values() reads."""
    return [part for text in expressions for part in (f"echo \\n@{text} =", f"output {text}")] + [
        "echo \\n"
    ]


def values(output):
    return dict(VALUE.findall(output))


def frames(output):
    return [(function, file, int(line)) for function, file, line in FRAME.findall(output)]


def registers(output):
    return {name: int(value, 16) for name, value in REGISTER.findall(output)}
