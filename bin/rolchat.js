#!/usr/bin/env node
// Shaped for start-up time: CommonJS spares Node its module loader, and the bundle comes with V8's
// compiled code for it. Another version of Node ignores that code and compiles afresh.
const { readFileSync } = require('node:fs');
const { createRequire } = require('node:module');
const { join } = require('node:path');
const { Script } = require('node:vm');

const folder = join(__dirname, '..', 'dist');
const filename = join(folder, 'rolchat.js');
const cachedData = readFileSync(join(folder, 'rolchat.cache'));
const load = new Script(readFileSync(filename, 'latin1'), { filename, cachedData }).runInThisContext();
load(createRequire(filename), folder).runProcess();
