// The extension as it is packaged, against a model of the little of VS Code's API that it uses.
'use strict';

const assert = require('node:assert/strict');
const {execFileSync} = require('node:child_process');
const fs = require('node:fs');
const Module = require('node:module');
const path = require('node:path');
const test = require('node:test');
const {Scene, WARPSPY} = require('./support');

function install(folder) {
    const script = path.resolve(__dirname, '../../editors/vscode/package-extension');
    const archive = execFileSync(script, [folder], {encoding: 'utf8'}).trim();
    execFileSync('cmake', ['-E', 'tar', 'xf', archive], {cwd: folder});
    const manifest = JSON.parse(fs.readFileSync(`${folder}/extension/package.json`));
    const registered = {};
    const vscode = {
        commands: {registerCommand: (name, command) => registered[name] = command},
        debug: {
            registerDebugConfigurationProvider: (_type, provider) => Object.assign(registered, provider),
            registerDebugAdapterDescriptorFactory: (_type, factory) => Object.assign(registered, factory),
        },
        window: {showQuickPick: async items => items[0]},
        workspace: {getConfiguration: () => ({get: () => WARPSPY})},
        DebugAdapterExecutable: class {
            constructor(command, args) {
                this.words = [command, ...args];
            }
        },
    };
    const load = Module._load;
    Module._load = (name, ...rest) => name === 'vscode' ? vscode : load(name, ...rest);
    require(path.join(folder, 'extension', manifest.main)).activate({subscriptions: []});
    Module._load = load;
    return {manifest, registered};
}

test('the picker finds a job through `via`, and the adapter attaches to its choice', async context => {
    const scene = new Scene(context);
    const {manifest, registered} = install(`${scene.directory}/installed`);
    assert.equal(`warpspy ${manifest.version}\n`, execFileSync(WARPSPY, ['--version'], {encoding: 'utf8'}));
    const configuration = {...registered.resolveDebugConfiguration(undefined, {}), via: ['env', `WARPSPY_DIR=${scene.directory}`]};
    const [, variable] = configuration.pid.match(/^\${command:(\w+)}$/);
    const pick = registered[manifest.contributes.debuggers[0].variables[variable]];
    await assert.rejects(pick(configuration), /warpspy run/);

    await scene.job();
    const editor = await scene.attach({...configuration, pid: await pick(configuration)});
    await editor.pauseRequest({threadId: 1});
    assert.equal(scene.status().state, 'stopped');
    assert.deepEqual(registered.createDebugAdapterDescriptor({configuration}).words, [...configuration.via, WARPSPY, 'dap']);
});
