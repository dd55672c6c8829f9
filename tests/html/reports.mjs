// Made-up reports that use every part of a page.
const frame = (name, line) => ({ function: name, file: "/src/reduce.cu", line, pc: "0x10" });
const library = (name) => ({ function: name, origin: "library", object: "/lib/libc.so.6" });
const site = { python: true, origin: "user", function: "step", file: "/src/train.py", line: 3 };
const shape = { grid: [4, 1, 1], block: [64, 1, 1] };

export const processReport = () => ({
  pid: 4711,
  host: "node3",
  command: "train.py",
  trigger: "request",
  time: 1700000100,
  paused: 0.25,
  notes: ["A note."],
  python_stacks: 'File "train.py", line 3 in step',
  leading_thread: 7,
  threads: [
    { id: 8, label: "thread 8", doing: "sleeping", frames: [library("nanosleep")] },
    { id: 9, label: "thread 9", doing: "sleeping", frames: [library("nanosleep")] },
    {
      id: 7,
      label: "the main thread",
      doing: "in cuCtxSynchronize",
      notable: true,
      frames: [library("wait"), library("synchronize"), site],
    },
  ],
  findings: [
    {
      kind: "spin-wait",
      role: "cause",
      summary: "2 warps poll a flag",
      advice: "Set it.",
      launch_site: site,
      notes: ["Another note."],
      details: [{ warps: 2, text: "poll 0x10", frames: [frame("wait", 1)] }, { text: "A row.", where: "A place." }],
    },
    { kind: "barrier-wait", role: "victim", summary: "3 warps wait behind them" },
  ],
  devices: [{ index: 0, name: "H100", sms: 2, health: { uncorrected_errors: 1, xids: [48] } }],
  kernels: [{ name: "reduce", ...shape, warps: 5, resident_blocks: 2, total_blocks: 4 }],
  groups: [
    { kernel: "reduce", warps: 3, blocks: 2, frames: [frame("reduce", 3)] },
    {
      kernel: "reduce",
      warps: 2,
      blocks: 2,
      frames: [frame("wait", 1), frame("reduce", 2)],
      elsewhere: [{ lanes: 62, frames: [frame("reduce", 3)] }],
    },
  ],
  placement: [{ device: 0, sms: [[0, 1, 0, -1], [-1, 0, -1, 1]] }],
  launches: [
    { time: 1700000000, kernel: "_Z5firstv", stream: "0x1", ...shape, stack: ["main+0x1c"] },
    { time: 1700000058, call: "cuGraphLaunch", stream: "0x1", site },
  ],
  calls: [{ thread: 7, thread_name: "python", call: "cuCtxSynchronize", since: 1700000058 }],
  streams: [{ handle: "0x1", unfinished: 2, progress: 1700000058 }],
  waits: [{ stream: "0x1", call: "cuLaunchHostFunc", symbol: "load", time: 1700000058 }],
  collectives: [{ kernel: "ncclDevKernel_Generic", launches: 3 }],
});

export const jobReport = () => ({
  findings: [{ kind: "straggler", role: "cause", summary: "rank 1 is stuck" }],
  waits: [
    { label: "rank 0", ranks: [0], awaited: [1], steps: 1, call: "the send", text: "rank 0 waits for rank 1" },
    { label: "rank 2", ranks: [2], awaited: [0], steps: 2, call: "the send", text: "rank 2 waits for rank 0" },
  ],
  stacks: [
    { ...site, depth: 0, count: 3, label: "ranks 0-2", odd: true },
    { ...site, depth: 1, count: 2, label: "ranks 0,2" },
  ],
  states: [
    { label: "rank 1", odd: true, ranks: [1], summary: "stuck in reduce", hosts: "node3", report: processReport() },
    { label: "ranks 0,2", summary: "in AllReduce", hosts: "node3", report: processReport() },
  ],
  ranks: [1, 0, 1].map((state, rank) => ({ rank, state, pid: 10 + rank, host: "node3" })),
});
