// Starts `warpspy dap` where the job runs, and lets the user pick the job.
'use strict';

const {execFile} = require('node:child_process');
const {promisify} = require('node:util');
const vscode = require('vscode');

const LIST_TIMEOUT_MS = 30000;

function commandLine(configuration, ...words) {
    const via = configuration.via ?? [];
    if (!Array.isArray(via)) {
        throw new Error('"via" must be a list of words, such as ["ssh", "node"]');
    }
    const program = configuration.warpspy ?? vscode.workspace.getConfiguration('warpspy').get('path');
    const [command, ...rest] = [...via, program, ...words];
    return [command, rest];
}

async function pickProcess(configuration = {}) {
    const {stdout} = await promisify(execFile)(...commandLine(configuration, 'ps', '--json'), {
        timeout: LIST_TIMEOUT_MS,
    });
    const items = JSON.parse(stdout).agents.map(agent => ({
        label: agent.command ?? 'not answering',
        description: `pid ${agent.pid}`,
        detail: [agent.host, agent.rank === undefined ? '' : `rank ${agent.rank}`, agent.state]
                    .filter(Boolean)
                    .join(', '),
        socket: agent.socket,
    }));
    if (items.length === 0) {
        throw new Error('No process has the warpspy agent. Start the job with `warpspy run`.');
    }
    const choice = await vscode.window.showQuickPick(items, {
        placeHolder: 'The CUDA process to debug',
        matchOnDescription: true,
        matchOnDetail: true,
    });
    // Pids collide across containers; sockets do not.
    return choice?.socket;
}

// F5 without a launch.json gives an empty configuration.
function resolveDebugConfiguration(_folder, configuration) {
    if (configuration.request) {
        return configuration;
    }
    return {name: 'Attach to a CUDA job', type: 'warpspy', request: 'attach', pid: '${command:pickProcess}'};
}

function createDebugAdapterDescriptor(session) {
    return new vscode.DebugAdapterExecutable(...commandLine(session.configuration, 'dap'));
}

exports.activate = context => {
    context.subscriptions.push(
        vscode.commands.registerCommand('warpspy.pickProcess', pickProcess),
        vscode.debug.registerDebugConfigurationProvider('warpspy', {resolveDebugConfiguration}),
        vscode.debug.registerDebugAdapterDescriptorFactory('warpspy', {createDebugAdapterDescriptor}));
};
