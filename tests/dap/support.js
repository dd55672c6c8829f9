// Jobs on the stand-in driver, and Microsoft's DAP client talking to `warpspy dap`.
'use strict';

const assert = require('node:assert/strict');
const {execFileSync, spawn} = require('node:child_process');
const {once} = require('node:events');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const readline = require('node:readline');
const {DebugClient} = require('@vscode/debugadapter-testsupport');

const BUILD = process.env.BUILD_ROOT;
const WARPSPY = `${BUILD}/bin/warpspy`;
const TARGET = `${BUILD}/tests/standin/standin_target`;
const SOURCE = path.resolve(__dirname, '../debug/subject.cu');
const PATIENCE_MS = 60000;
const LOAD = `start file=${BUILD}/tests/debug/subject-G.cubin`;
const LAUNCH = 'launch transform grid=2 block=64 arguments=030000000a0000000000003f0000c03f00002040';

function lineOf(marker) {
    return fs.readFileSync(SOURCE, 'utf8').split('\n').findIndex(line => line.endsWith(`// ${marker}`)) + 1;
}

async function until(what, condition) {
    for (const deadline = Date.now() + PATIENCE_MS; !condition();) {
        assert.ok(Date.now() < deadline, `never saw ${what}`);
        await new Promise(resolve => setTimeout(resolve, 10));
    }
    return condition();
}

// One test's socket directory, and whatever it starts there.
class Scene {
    constructor(context) {
        this.directory = fs.mkdtempSync(`${os.tmpdir()}/warpspy-dap-`);
        this.children = [];
        this.env = {
            ...process.env,
            WARPSPY_DIR: this.directory,
            LD_LIBRARY_PATH: `${BUILD}/tests/standin:${BUILD}/tests/standin/debugger`,
            ASAN_OPTIONS: `${process.env.ASAN_OPTIONS ?? ''}:verify_asan_link_order=0:intercept_tls_get_addr=0`,
        };
        context.after(() => {
            this.children.forEach(child => child.kill('SIGKILL'));
            fs.rmSync(this.directory, {recursive: true, force: true, maxRetries: 3});
        });
    }

    status() {
        return JSON.parse(execFileSync(WARPSPY, ['status', '--json'], {env: this.env}));
    }

    // A job that has loaded the subject. `do` runs one of the target's commands.
    async job(...options) {
        const child = spawn(WARPSPY, ['run', ...options, '--', TARGET], {env: this.env, stdio: ['pipe', 'pipe', 'inherit']});
        this.children.push(child);
        const answers = readline.createInterface({input: child.stdout})[Symbol.asyncIterator]();
        child.do = async command => {
            child.stdin.write(`${command}\n`);
            return (await answers.next()).value;
        };
        child.finish = async () => {
            child.stdin.end();
            return (await once(child, 'exit'))[0];
        };
        assert.match(await child.do(LOAD), /^ok/);
        return child;
    }

    async editor() {
        const editor = new DebugClient(WARPSPY, 'dap', 'warpspy', {env: this.env}, true);
        editor.defaultTimeout = PATIENCE_MS;
        await editor.start();
        editor.process = editor._adapterProcess;
        this.children.push(editor.process);
        editor.ask = async (command, args) => (await editor.send(command, args)).body;
        // Sends a request, and gives the innermost frame of the stop that follows.
        editor.stopAfter = async (reason, command, args = {threadId: 1}) => {
            const [stack] = await Promise.all([editor.assertStoppedLocation(reason, {}), editor.send(command, args)]);
            return stack.body.stackFrames[0];
        };
        return editor;
    }

    async attach(configuration) {
        const editor = await this.editor();
        await editor.initializeRequest();
        await Promise.all([editor.waitForEvent('initialized'), editor.attachRequest(configuration)]);
        return editor;
    }

    // A job whose block 1, thread 33 is stopped at a marked line, and the editor that stopped it.
    async stopAt(marker, allow = 'write') {
        const job = await this.job('--wait', '--allow', allow);
        const launched = job.do(LAUNCH);
        const editor = await this.attach({pid: job.pid});
        const breakpoints = [{line: lineOf(marker), condition: 'blockIdx.x == 1 && threadIdx.x == 33'}];
        await editor.setBreakpointsRequest({source: {path: SOURCE}, breakpoints});
        const frame = await editor.stopAfter('breakpoint', 'configurationDone');
        return {job, editor, frame, launched};
    }
}

module.exports = {LAUNCH, LOAD, PATIENCE_MS, SOURCE, Scene, TARGET, WARPSPY, lineOf, until};
