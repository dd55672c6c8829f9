"""Looking at a stop and changing it, and whether cuda-gdb sees the same."""

from . import cuda_gdb
from .expectations import location, marked, number, place
from .harness import test
from .subject import (
    BLOCK,
    FACTOR,
    INDEX,
    SOURCE,
    THREAD,
    TOTAL,
    finish,
    resume,
    start_held,
    stop_at,
)

FOCUS_IN_GDB = f"cuda block ({BLOCK},0,0) thread ({THREAD},0,0)"
BACKTRACE = "the backtrace:"
IN_POLYNOMIAL = "second line of polynomial"
CALLEE_VALUES = ("base", "factor", "product")
CALLER_VALUES = ("index", "history[2]", "settings.offset", "settings.weights[1]", "settings.tag")


def value(job, expression, *options):
    variable = job.json("print", expression, *options, status=None)
    return variable.get("value", variable.get("error"))


def words(job, address, count, *options):
    shown = job.json("mem", address, "--type", "i32", "--count", count, *options, status=None)
    return [int(text) for text in shown["values"]] if "values" in shown else shown


def backtrace(job):
    frames = job.json("bt")["frames"]
    return [(frame["function"].partition("(")[0], *place(frame)) for frame in frames]


@test()
def program(session):
    job = stop_at(session, "after the barrier")
    session.equal(len(job.json("contexts")["contexts"]), 1, "the number of contexts")
    modules = [module["module"] for module in job.json("modules")["modules"]]
    session.contains(modules, job.focus["module"], "the modules")
    cubin = session.new_file("debug_subject", ".cubin")
    job.json("modules", job.focus["module"], "-o", cubin)
    session.equal(cubin.read_bytes()[:4], b"\x7fELF", "the start of the cubin")
    session.equal(len(job.json("functions", "ramp")["functions"]), 2, "the instances of ramp")
    (kernel,) = job.json("kernels")["kernels"]
    session.equal((kernel["grid"], kernel["block"]), ([2, 1, 1], [64, 1, 1]), "the dimensions")
    job.json("focus", "--thread", 3)
    session.equal(value(job, "threadIdx.x"), "3", "threadIdx.x in the new focus")
    job.dump()
    finish(session, job)


@test()
def divergent_lanes(session):
    job = stop_at(session, "odd lanes")
    result = job.json("lanes")
    session.check(result["divergent"], "the warp is not divergent")
    active = [lane["lane"] for lane in result["lanes"] if lane["active"]]
    session.equal(active, list(range(1, 32, 2)), "the active lanes")
    finish(session, job)


@test()
def variables(session):
    job = stop_at(session, "after the barrier")
    expected = {
        "index": INDEX,
        "history[2]": 2 * INDEX,
        "settings.weights[1]": 1.5,
        "settings.tag": -2,
        "bias": 100,
        "primes[3]": 7,
        "tile[5]": 5 * FACTOR + 6,
        "index + 2 * blockIdx.x": INDEX + 2 * BLOCK,
    }
    for expression, wanted in expected.items():
        session.equal(value(job, expression), str(wanted), expression)
    names = {variable["name"] for variable in job.json("locals")["locals"]}
    session.check(names >= {"index", "history", "settings", "tile"}, f"the locals are {names}")
    members = job.json("print", "settings")["members"]
    session.equal([member["name"] for member in members], ["offset", "weights", "tag"], "members")
    finish(session, job)


@test()
def memory_and_arguments(session):
    job = stop_at(session, "after the barrier")
    session.equal(words(job, hex(job.fact("input")), 3), [0, 1, 2], "global memory")
    session.equal(words(job, "&tile[0]", 2), [6, 9], "shared memory by name")
    session.equal(words(job, "0x400", 2, "--space", "shared"), [6, 9], "shared memory")
    session.equal(words(job, "&history[0]", 2), [INDEX, INDEX + 1], "local memory")
    session.equal(words(job, "&primes[0]", 4), [2, 3, 5, 7], "constant memory")
    session.equal(words(job, "0x220", 1, "--space", "param"), [FACTOR], "the third argument's word")
    arguments = job.json("args")["arguments"]
    session.equal(len(arguments), 4, "the number of arguments")
    session.contains(arguments[0].get("value"), hex(job.fact("input")), "the first argument")
    finish(session, job)


@test()
def optimized_code(session):
    job = session.hang("plain/spin_flag")
    job.json("pause")
    argument = job.json("args")["arguments"][0]["value"]
    session.equal(number(argument.split()[0]), job.fact("address"), "the first argument")
    registers = job.json("regs")["registers"]
    session.check({"pc", "R0", "UR4", "P0", "UP0"} <= set(registers), f"only {set(registers)}")
    session.tool("nvdisasm")
    listing = job.json("disasm")["instructions"]
    session.contains(" ".join(row["text"] for row in listing), "LDG", "the listing")
    current = [number(row["address"]) for row in listing if row.get("current")]
    session.equal(current, [number(registers["pc"])], "the current instruction")
    job.json("continue")
    job.release()


@test()
def set_variable(session):
    job = stop_at(session, "result", "--allow", "write")
    job.json("set", "value", "=", int(value(job, "value")) + 1000)
    finish(session, job, TOTAL + 1000)


@test()
def set_memory_and_register(session):
    job = start_held(session, "--allow", "write")
    job.json("break", "transform", "--temporary")
    resume(job)
    job.json("set", "--address", hex(job.fact("input")), "--type", "i32", 100)
    job.json("set", "bias", "=", 101)
    # At a kernel's entry no register is in use yet.
    job.json("set", "$R4", "=", "0x1234")
    session.equal(number(job.json("regs", "R4")["registers"]["R4"]), 0x1234, "R4")
    finish(session, job, TOTAL + 2 * 100 * FACTOR + 128)


@test()
def set_needs_write(session):
    job = stop_at(session, "result")
    refusal = job.json("set", "value", "=", 1, status=1)
    session.contains(refusal["error"]["message"], "write", "the refusal")
    finish(session, job)


def ask_gdb(session, *commands, arguments=()):
    questions = [
        FOCUS_IN_GDB,
        f"echo {BACKTRACE}\\n",
        "bt",
        "info registers",
        *cuda_gdb.show(CALLEE_VALUES),
    ]
    questions += ["up", *cuda_gdb.show(CALLER_VALUES)]
    return cuda_gdb.run(session, *commands, *questions, arguments=arguments)


def compare_with_gdb(session, job, output):
    frames = backtrace(job)
    wanted = [marked(SOURCE, IN_POLYNOMIAL), marked(SOURCE, "call")]
    session.equal([frame[1:] for frame in frames], wanted, "the backtrace")
    listing = output.partition(BACKTRACE)[2].partition("\npc ")[0]
    session.equal(frames, cuda_gdb.frames(listing), "the backtrace beside cuda-gdb's")
    theirs = cuda_gdb.values(output)
    session.equal(theirs.get("product"), str(THREAD * FACTOR), "cuda-gdb's value of product")
    for level, expressions in enumerate([CALLEE_VALUES, CALLER_VALUES]):
        for expression in expressions:
            if "optimized out" not in theirs[expression]:
                ours = value(job, expression, "--frame", level)
                session.equal(ours, theirs[expression], f"{expression} beside cuda-gdb's")


@test(alone=True, timeout=40)
def same_as_live_cuda_gdb(session):
    job = stop_at(session, IN_POLYNOMIAL)
    condition = f"blockIdx.x == {BLOCK} && threadIdx.x == {THREAD}"
    stop = f"break {location(SOURCE, IN_POLYNOMIAL)} if {condition}"
    output = ask_gdb(
        session, "set breakpoint pending on", stop, "run", arguments=["./debug_subject"]
    )
    compare_with_gdb(session, job, output)
    finish(session, job)


@test(timeout=40)
def same_as_cuda_gdb_on_core(session):
    """Addresses and unused registers differ from run to run, so this compares one and the same."""
    job = stop_at(session, IN_POLYNOMIAL)
    core = session.new_file("debug_subject", ".core")
    job.text("core", "-o", core)
    output = ask_gdb(session, f"target cudacore {core}")
    compare_with_gdb(session, job, output)
    ours = {name: number(word) for name, word in job.json("regs")["registers"].items()}
    theirs = cuda_gdb.registers(output)
    shared = ours.keys() & theirs.keys()
    session.check({"R0", "R1", "UR4", "P0"} <= shared, f"both tools show only {sorted(shared)}")
    different = {name: (ours[name], theirs[name]) for name in shared if ours[name] != theirs[name]}
    session.equal(different, {}, "the registers that differ")
    finish(session, job)
