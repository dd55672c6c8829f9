'use strict';

const assert = require('node:assert/strict');
const {spawnSync} = require('node:child_process');
const {once} = require('node:events');
const fs = require('node:fs');
const net = require('node:net');
const path = require('node:path');
const {pipeline} = require('node:stream');
const nodeTest = require('node:test');
const {LAUNCH, LOAD, PATIENCE_MS, SOURCE, Scene, TARGET, WARPSPY, lineOf, until} = require('./support');

const test = (name, body) => nodeTest(name, {timeout: 2 * PATIENCE_MS}, context => body(new Scene(context)));

async function children(editor, parent, paging = {}) {
    const {variables} = await editor.ask('variables', {variablesReference: parent.variablesReference, ...paging});
    return Object.fromEntries(variables.map(variable => [variable.name, variable]));
}

async function scopes(editor, frame) {
    const {scopes} = await editor.ask('scopes', {frameId: frame.id});
    return Object.fromEntries(scopes.map(scope => [scope.name, scope]));
}

test('attach, break, inspect, continue', async scene => {
    const {job, editor, frame, launched} = await scene.stopAt('result');
    assert.deepEqual([frame.name, frame.source.path, frame.line], ['transform', SOURCE, lineOf('result')]);
    assert.match((await editor.ask('threads')).threads[0].name, /block \(1,0,0\) thread \(33,0,0\)/);

    const panes = await scopes(editor, frame);
    assert.ok('value' in await children(editor, panes.Locals));
    assert.equal((await children(editor, panes.Registers)).R4.value, '0x40021');
    const {settings} = await children(editor, panes['Kernel arguments']);
    const {weights} = await children(editor, settings);
    assert.equal(weights.indexedVariables, 3);
    const page = await children(editor, weights, {filter: 'indexed', start: 1, count: 2});
    assert.deepEqual(Object.values(page).map(element => element.value), ['1.5', '2.5']);
    const hex = await editor.ask('evaluate', {expression: 'primes[3] + 9', frameId: frame.id, format: {hex: true}});
    assert.equal(hex.result, '0x10');

    await editor.continueRequest({threadId: 1});
    await assert.rejects(editor.scopesRequest({frameId: frame.id}), /running/);
    await launched;
    assert.match(await job.do('sync'), /^ok/);
    const [, status] = await Promise.all([editor.waitForEvent('terminated'), job.finish()]);
    assert.equal(status, 0);
});

test('variables, registers and memory can be changed', async scene => {
    const {editor, frame} = await scene.stopAt('result');
    const value = async (expression, context) => (await editor.ask('evaluate', {expression, context})).result;
    const panes = await scopes(editor, frame);
    const {primes} = await children(editor, panes.Globals);
    const [first] = Object.keys(await children(editor, primes));
    await editor.setVariableRequest({variablesReference: primes.variablesReference, name: first, value: '11'});
    assert.equal(await value('primes[0]'), '11');
    await children(editor, panes.Registers);
    await editor.setVariableRequest({variablesReference: panes.Registers.variablesReference, name: 'R4', value: '5'});
    assert.equal(Number(await value('$R4')), 5);
    assert.equal(await value('value = 42', 'repl'), '42');
    await assert.rejects(value('value = 43', 'hover'));
    assert.equal((await editor.ask('setExpression', {expression: 'value', value: 'value + 2'})).value, '44');

    const {memoryReference} = await editor.ask('evaluate', {expression: 'tile'});
    assert.match(memoryReference, /^shared:/);
    await editor.ask('writeMemory', {memoryReference, offset: 4, data: 'BwAAAA=='});
    assert.equal(await value('tile[1]'), '7');
    assert.equal((await editor.ask('readMemory', {memoryReference, count: 8})).data, 'AAAAAAcAAAA=');
    assert.equal((await editor.ask('readMemory', {memoryReference: '0x10', count: 8})).unreadableBytes, 8);
});

test('changing needs permission', async scene => {
    const {editor} = await scene.stopAt('result', 'control');
    await assert.rejects(editor.ask('setExpression', {expression: 'value', value: '1'}), /WARPSPY_ALLOW/);
});

test('steps, and disassembly around them', async scene => {
    const {editor, frame} = await scene.stopAt('load');
    const moved = await editor.stopAfter('step', 'next', {threadId: 1, granularity: 'instruction'});
    assert.equal(BigInt(moved.instructionPointerReference) - BigInt(frame.instructionPointerReference), 16n);
    assert.equal((await editor.stopAfter('step', 'next')).line, lineOf('call'));
    assert.equal((await editor.stopAfter('step', 'stepIn')).name, 'polynomial');
    const callers = await editor.ask('stackTrace', {threadId: 1, startFrame: 1, levels: 1});
    assert.deepEqual([callers.totalFrames, callers.stackFrames.map(caller => caller.line)], [2, [lineOf('call')]]);
    const back = await editor.stopAfter('step', 'stepOut');
    assert.equal(back.name, 'transform');

    const memoryReference = back.instructionPointerReference;
    const {instructions} = await editor.ask('disassemble', {memoryReference, instructionOffset: -400, instructionCount: 402});
    assert.equal(instructions.length, 402);
    assert.equal(instructions[0].presentationHint, 'invalid');
    assert.match(instructions[399].instruction, /CALL/);
    assert.equal(instructions[400].address, memoryReference);

    await editor.send('setInstructionBreakpoints', {breakpoints: [{instructionReference: memoryReference, offset: 32}]});
    const hit = await editor.stopAfter('instruction breakpoint', 'continue');
    assert.equal(BigInt(hit.instructionPointerReference), BigInt(memoryReference) + 32n);
});

test('a pending breakpoint is verified later, and keeps its count', async scene => {
    const job = await scene.job();
    const editor = await scene.attach({});
    const counted = {name: 'transform', condition: 'block 0 thread 0', hitCondition: '>1'};
    const set = async (...breakpoints) => (await editor.ask('setFunctionBreakpoints', {breakpoints})).breakpoints;
    const [pending, typo, refused] = await set(counted, {name: 'transfrom'}, {name: 'twice', condition: 'i > 3'});
    assert.equal(pending.verified, false);
    assert.match(typo.message, /transform/);
    assert.match(refused.message, /block and thread/);
    await editor.configurationDoneRequest();

    const [{body}] = await Promise.all([editor.waitForEvent('breakpoint'), job.do(LAUNCH)]);
    assert.deepEqual([body.breakpoint.id, body.breakpoint.verified], [pending.id, true]);
    await job.do('sync');
    assert.equal((await set(counted))[0].id, pending.id);
    assert.equal(scene.status().breakpoints, 1);
    const stopped = editor.waitForEvent('stopped');
    job.do(LAUNCH);
    assert.deepEqual((await stopped).body.hitBreakpointIds, [pending.id]);
});

test('a full GPU is a few threads, and disconnecting leaves it running', async scene => {
    const job = await scene.job();
    await job.do('hang launch transform grid=264 block=1024 hold at=0x20');
    const editor = await scene.attach({processId: String(job.pid)});
    await editor.configurationDoneRequest();
    await editor.stopAfter('pause', 'pause');
    const {threads} = await editor.ask('threads');
    assert.equal(threads.length, 2);
    assert.match(threads[1].name, /^8448 warps in transform/);
    assert.equal((await editor.ask('stackTrace', {threadId: threads[1].id})).stackFrames[0].name, 'transform');

    await editor.stopAfter('pause', 'evaluate', {expression: 'cuda block 200 thread 999', context: 'repl'});
    assert.equal((await editor.ask('evaluate', {expression: 'blockIdx.x + threadIdx.x'})).result, '1199');

    const [[status]] = await Promise.all([once(editor.process, 'exit'), editor.disconnectRequest()]);
    assert.equal(status, 0);
    await job.do('release');
    assert.match(await job.do('sync'), /^ok/);
    await until('standby', () => scene.status().state === 'standby');
});

test('the job resumes when the adapter is killed', async scene => {
    const {job, editor, launched} = await scene.stopAt('load');
    editor.process.kill('SIGKILL');
    await launched;
    assert.match(await job.do('sync'), /^ok/);
});

test('another client\'s continue is passed on', async scene => {
    const {editor} = await scene.stopAt('result');
    const continued = editor.waitForEvent('continued');
    assert.equal(spawnSync(WARPSPY, ['continue'], {env: scene.env}).status, 0);
    assert.ok((await continued).body.allThreadsContinued);
});

test('a fault is an exception', async scene => {
    const job = await scene.job();
    const editor = await scene.attach({pid: job.pid});
    await editor.setExceptionBreakpointsRequest({filters: ['faults']});
    await editor.configurationDoneRequest();
    await Promise.all([editor.assertStoppedLocation('exception', {path: SOURCE}), job.do(`${LAUNCH} fault=load at=0x20`)]);
    assert.match((await editor.ask('exceptionInfo', {threadId: 1})).exceptionId, /illegal address/);
    await editor.continueRequest({threadId: 1});
    assert.match(await job.do('sync'), /^error/);
});

test('launch, with mapped sources, output and an exit code', async scene => {
    const editor = await scene.editor();
    const configuration = {
        program: '/bin/sh',
        args: ['-c', 'echo "$WORD in $PWD" >&2; "$@"; exit 7', 'sh', TARGET, LOAD, LAUNCH, 'sync'],
        cwd: '/',
        env: {WORD: 'café'},
        sourceMap: {[path.dirname(SOURCE)]: '/home/me/kernels'},
    };
    const place = {path: '/home/me/kernels/subject.cu', line: lineOf('result')};
    await Promise.all([
        editor.assertOutput('stderr', 'café in /\n'),
        editor.hitBreakpoint(configuration, place, place, {line: place.line}),
    ]);
    await editor.setBreakpointsRequest({source: place, breakpoints: []});
    const [exited] = await Promise.all([editor.waitForEvent('exited'), editor.continueRequest({threadId: 1})]);
    assert.equal(exited.body.exitCode, 7);
});

for (const terminateDebuggee of [true, false]) {
    test(`stopOnEntry, then disconnect with terminateDebuggee ${terminateDebuggee}`, async scene => {
        const editor = await scene.editor();
        const mark = `${scene.directory}/finished`;
        const args = [LOAD, LAUNCH, 'sync', `exec /usr/bin/touch ${mark}`];
        const [stack, started] = await Promise.all([
            editor.assertStoppedLocation('entry', {path: SOURCE}),
            editor.waitForEvent('process'),
            editor.configurationSequence(),
            editor.launch({program: TARGET, args: terminateDebuggee ? [LOAD, `${LAUNCH} hold`, 'sync'] : args, stopOnEntry: true, via: ['ssh']}),
        ]);
        const {sourceReference} = stack.body.stackFrames[0].source;
        assert.equal((await editor.ask('source', {sourceReference})).content, fs.readFileSync(SOURCE, 'utf8'));
        await editor.disconnectRequest({terminateDebuggee});
        await until('its end', () => terminateDebuggee ? !fs.existsSync(`/proc/${started.body.systemProcessId}`) : fs.existsSync(mark));
    });
}

test('an attached job is ended only when the editor asks for that', async scene => {
    const job = await scene.job();
    for (const request of [{}, {terminateDebuggee: false}, {terminateDebuggee: true, restart: true}]) {
        await (await scene.attach({pid: job.pid})).disconnectRequest(request);
        assert.match(await job.do('sync'), /^ok/);
    }
    const stopped = await scene.stopAt('load');
    await stopped.editor.disconnectRequest({terminateDebuggee: true});
    assert.equal(await until('its end', () => stopped.job.signalCode), 'SIGTERM');
});

test('what forwards a socket is not taken for the job', async scene => {
    const job = await scene.job();
    const socket = `${scene.directory}/${fs.readdirSync(scene.directory).find(name => name.endsWith('.sock'))}`;
    const forwarded = `${scene.directory}/forwarded`;
    const forwarder = net.createServer(near => pipeline(near, net.connect(socket), near, () => {}));
    await once(forwarder.listen(forwarded).unref(), 'listening');
    const editor = await scene.attach({pid: forwarded});
    await assert.rejects(editor.disconnectRequest({terminateDebuggee: true}), /runs on/);
    assert.match(await job.do('sync'), /^ok/);
});

test('mistakes get a reason', async scene => {
    const editor = await scene.editor();
    await assert.rejects(editor.attachRequest({}), /agent/);
    await assert.rejects(editor.launchRequest({program: '/missing'}), /\/missing/);
    await assert.rejects(editor.launchRequest({program: TARGET, args: 'start'}), /list/);
    await assert.rejects(editor.send('stepBack'), /not supported/);
    await assert.rejects(editor.pauseRequest({threadId: 1}), /no process/);

    const stopped = (await scene.stopAt('load')).editor;
    await assert.rejects(stopped.stackTraceRequest({threadId: 99}), /no thread 99/);
    await assert.rejects(stopped.variablesRequest({variablesReference: 99}), /no variables 99/);
    await assert.rejects(stopped.ask('readMemory', {memoryReference: '0x0', count: 2 ** 30}), /count/);
    await assert.rejects(stopped.ask('source', {source: {path: SOURCE}}), /sourceMap/);

    const flooded = spawnSync(WARPSPY, ['dap'], {env: scene.env, input: 'Content-Length: 99999999999\r\n\r\n'});
    assert.equal(flooded.status, 2);
    assert.match(flooded.stderr.toString(), /Content-Length/);
});
