// Drives Atoll with E2B's own SDK. The scenario TestE2BSDK runs this, with the variables that `atoll e2b env` prints, and:
//   OTHER_URL     leads to the gateway too, and to another replica where replicas have addresses of their own
//   VIEWER_KEY    is the key of a user who may only read Claims
//   WEB_PORT      is a port on which a sandbox serves the file web.txt of its working folder
import assert from 'node:assert/strict'
import {createHash, randomBytes} from 'node:crypto'
import http from 'node:http'
import {after, before, describe, test} from 'node:test'
import {setTimeout as pause} from 'node:timers/promises'
import {
  AuthenticationError, CommandExitError, FileNotFoundError, InvalidArgumentError, NotFoundError, RateLimitError, Sandbox,
  SandboxError, SandboxNotFoundError, Template, TemplateError, TimeoutError, Volume,
} from 'e2b'

const elsewhere = {apiUrl: process.env.OTHER_URL, sandboxUrl: process.env.OTHER_URL}
const awkward = `-a 'b' "c" $d \`e\` \\f\\\\ *\n é\t;&`
const sum = data => createHash('sha256').update(data).digest('hex')

async function until(what, holds) {
  for (const deadline = Date.now() + 60_000; !(await holds()); await pause(50)) assert.ok(Date.now() < deadline, `waited for ${what}`)
}

function rejects(promise, type, words) {
  return assert.rejects(promise, error => {
    assert.ok(error instanceof type, `got ${error.constructor.name}: ${error.message}, want ${type.name}`)
    assert.match(error.message, words)
    return true
  })
}

// other is the same sandbox, as a second program reaches it.
let box, other
const out = async (command, options) => (await box.commands.run(command, options)).stdout

before(async () => {
  box = await Sandbox.create('sandboxes', {envs: {TASK: '42', ODD: awkward, SECRET: 'planted-value'}, timeoutMs: 600_000})
  other = await Sandbox.connect(box.sandboxId, elsewhere)
})
after(() => box.kill())

describe('sandboxes', () => {
  test('are described, listed in pages, extended and killed', async () => {
    const made = []
    for (const n of ['1', '2', '3']) made.push(await Sandbox.create('sandboxes', {metadata: {batch: awkward + '%41+', n}, timeoutMs: 120_000}))
    const ids = made.map(s => s.sandboxId)
    const info = await made[0].getInfo()
    assert.deepEqual([info.sandboxId, info.templateId, info.state, info.cpuCount, info.metadata.n], [ids[0], 'sandboxes', 'running', 1, '1'])
    assert.ok(Math.abs(info.endAt - info.startedAt - 120_000) <= 1000)

    const pages = Sandbox.list({query: {metadata: {batch: awkward + '%41+'}}, limit: 2}), listed = []
    while (pages.hasNext) listed.push((await pages.nextItems()).map(s => s.sandboxId))
    assert.deepEqual(listed, [[ids[2], ids[1]], [ids[0]]])
    const first = options => Sandbox.list(options).nextItems().then(all => all.map(s => s.sandboxId))
    assert.deepEqual(await first({query: {metadata: {n: '2'}, template: 'sandboxes', state: ['running']}}), [ids[1]])
    assert.deepEqual(await first({order: 'asc', limit: 2}), [box.sandboxId, ids[0]])
    assert.deepEqual(await first({query: {state: ['paused']}}), [])

    await made[0].setTimeout(900_000)
    await made[0].connect({timeoutMs: 1000})
    assert.ok((await made[0].getInfo()).endAt - Date.now() > 800_000)
    await made[1].setTimeout(1000)
    await until('the timeout', async () => !(await made[1].isRunning()))
    await rejects(made[1].getInfo(), SandboxNotFoundError, /not found/)

    assert.equal(await made[0].isRunning(), true)
    const running = await made[0].commands.run('sleep 600', {background: true})
    assert.deepEqual([await made[0].kill(), await made[0].kill(), await made[1].kill(), await made[2].kill()], [true, false, false, true])
    await rejects(running.wait(), TimeoutError, /released|no longer holds/)
    assert.equal(await made[0].isRunning(), false)
    await rejects(made[0].commands.run('true'), SandboxNotFoundError, /not running/)
    await rejects(Sandbox.connect(ids[0]), SandboxNotFoundError, /not found/)
  })

  test('are refused with the errors of the SDK', async () => {
    await rejects(Sandbox.create('missing'), SandboxError, /404: there is no Pool missing/)
    await rejects(Sandbox.create('empty'), RateLimitError, /PoolExhausted/)
    await rejects(Sandbox.create('sandboxes', {apiKey: 'e2b_00'}), AuthenticationError, /API key/)
    await rejects(Sandbox.list({apiKey: 'made-up'}).nextItems(), AuthenticationError, /API key/)
    await rejects(Sandbox.create('sandboxes', {envs: {'A=B': ''}}), SandboxError, /400: the variable/)
    const viewer = {apiKey: process.env.VIEWER_KEY}
    await rejects(Sandbox.create('sandboxes', viewer), SandboxError, /403: .* may not create claims\/exec/)
    await rejects(Sandbox.connect(box.sandboxId, viewer), SandboxError, /403/)
    await rejects(Sandbox.kill(box.sandboxId, viewer), SandboxError, /403/)
    const [seen] = await Sandbox.list({...viewer, order: 'asc'}).nextItems()
    assert.ok(box.sandboxId.startsWith(seen.sandboxId + '-'), 'a viewer sees the name, and not the ID that opens the ports')
  })

  test('say what is not served', async () => {
    for (const call of [
      () => box.pause(), () => box.createSnapshot(), () => box.getMetrics(), () => box.fork(), () => box.updateNetwork({}),
      () => box.listSnapshots().nextItems(), () => Sandbox.deleteSnapshot('a'), () => box.files.watchDir('.', () => {}),
      () => Volume.create('a'), () => Template.build(Template().fromImage('busybox'), 'a'),
      () => Sandbox.create('sandboxes', {allowInternetAccess: false}), () => Sandbox.create('sandboxes', {network: {denyOut: ['10.0.0.1']}}),
      () => Sandbox.create('sandboxes', {lifecycle: {onTimeout: 'pause'}}),
    ]) await rejects(call(), Error, /Atoll does not serve/)
    await rejects(box.files.write('a', 'b', {metadata: {c: 'd'}}), TemplateError, /metadata/)
    await rejects(box.commands.run('true', {user: 'somebody'}), InvalidArgumentError, /container's user/)
    assert.equal((await fetch(await box.downloadUrl('a'))).status, 501)
  })

  test('have a host name for each port', async () => {
    const gateway = new URL(process.env.E2B_API_URL)
    const get = (host, headers) => new Promise((done, fail) => http.get(
      {host: gateway.hostname, port: gateway.port, path: '/web.txt', headers: {host, ...headers}},
      async response => done(`${response.statusCode} ${Buffer.concat(await response.toArray())}`)).on('error', fail))
    const port = Number(process.env.WEB_PORT)
    await box.files.write('web.txt', 'served')
    assert.equal(await get(box.getHost(port)), '200 served')
    assert.match(await get(box.getHost(80)), /^403 .*access.ports/)
    assert.match(await get(box.getHost(port).replace(/-[a-z2-7]{26}\./, '.')), /^502 /)

    const closed = await Sandbox.create('sandboxes', {network: {allowPublicTraffic: false}})
    await closed.files.write('web.txt', 'served')
    assert.match(await get(closed.getHost(port)), /^403 /)
    assert.equal(await get(closed.getHost(port), {'e2b-traffic-access-token': closed.trafficAccessToken}), '200 served')
    await closed.kill()
    await until('the host to go', async () => (await get(closed.getHost(port))).startsWith('502 '))
  })
})

describe('commands', () => {
  test('run with their environment, folder and exit code', async () => {
    await box.files.write('run.sh', 'echo $TASK')
    assert.equal(await out('sh run.sh'), '42\n')
    assert.equal((await other.commands.run('printf %s "$ODD|$TASK|$OWN"', {envs: {TASK: '7', OWN: awkward}})).stdout, `${awkward}|7|${awkward}`)
    await box.files.makeDir(awkward)
    assert.ok((await out('pwd', {cwd: awkward, user: 'user'})).endsWith(`/${awkward}\n`))
    await box.files.remove(awkward)
    await rejects(box.commands.run('true', {cwd: 'missing'}), InvalidArgumentError, /working folder/)
    await assert.rejects(box.commands.run('echo out; echo err >&2; exit 66'), error => {
      assert.ok(error instanceof CommandExitError)
      assert.deepEqual([error.exitCode, error.stdout, error.stderr], [66, 'out\n', 'err\n'])
      return true
    })
    assert.equal(await out('cat; trap "echo caught" INT; kill -INT $$'), 'caught\n')
    const large = await box.commands.run('seq 300000; seq 300000 >&2')
    assert.ok(large.stdout === large.stderr && large.stdout.endsWith('\n300000\n') && large.stdout.length === 1988895)
    assert.deepEqual(await Promise.all(Array.from({length: 20}, () => out('echo $TASK'))), Array(20).fill('42\n'))
  })

  test('stream output and take input, for two programs at once', async () => {
    let first = '', second = ''
    const cat = await box.commands.run('cat; exit 5', {background: true, stdin: true, envs: {A: 'b'}, onStdout: text => { first += text }})
    await box.commands.sendStdin(cat.pid, 'one\n')
    await until('the first line', () => first === 'one\n')
    assert.deepEqual((await other.commands.list()).map(p => [p.pid, p.args.at(-1), p.envs]), [[cat.pid, 'cat; exit 5', {A: 'b'}]])
    const again = await other.commands.connect(cat.pid, {onStdout: text => { second += text }})
    await other.commands.sendStdin(cat.pid, awkward)
    await other.commands.closeStdin(cat.pid)
    for (const handle of [cat, again]) await assert.rejects(handle.wait(), {exitCode: 5})
    assert.deepEqual([first, second], ['one\n' + awkward, awkward])
    await rejects(other.commands.connect(cat.pid), NotFoundError, /no command runs/)

    const count = await box.commands.run('wc -c', {background: true, stdin: true})
    await count.sendStdin('a'.repeat(2 << 20))
    await other.commands.closeStdin(count.pid)
    assert.equal(Number((await count.wait()).stdout), 2 << 20)
  })

  test('outlive the request that started them, however much they print', async () => {
    const job = await box.commands.run('read a; seq 300000; touch printed; read b; echo "$a $b"', {background: true, stdin: true, timeoutMs: 0})
    await job.disconnect()
    await (await other.commands.connect(job.pid)).disconnect()
    await other.commands.sendStdin(job.pid, 'still\n')
    await until('the output to be dropped', () => box.files.exists('printed'))
    const again = await other.commands.connect(job.pid)
    await again.sendStdin('here\n')
    assert.match((await again.wait()).stdout, /still here\n$/)
  })

  test('are killed with their children, also by their timeout', async () => {
    const job = await box.commands.run('sleep 600 & sleep 600', {background: true})
    await rejects(box.commands.sendStdin(job.pid, 'a'), SandboxError, /input is closed/)
    assert.equal(await other.commands.kill(job.pid), true)
    await assert.rejects(job.wait(), {exitCode: 137, stderr: ''})
    assert.equal(await other.commands.kill(job.pid), false)
    await rejects(box.commands.run('sleep 600', {timeoutMs: 1000}), TimeoutError, /timeoutMs/)
    await until('the command to be killed', async () => (await box.commands.list()).length === 0)
  })

  test('leave nothing behind but a daemon', async () => {
    const pid = await out('sleep 600 >/dev/null 2>&1 & echo $!')
    await out(`kill ${pid}`)
    await until('only this command to have a folder', async () => (await out('ls -d "${TMPDIR:-/tmp}"/.atoll-*/run* | wc -l')).trim() === '1')
  })

  test('have a terminal that is resized, interrupted and rejoined', async () => {
    let screen = ''
    const onData = data => { screen += Buffer.from(data) }
    const terminal = await box.pty.create({cols: 80, rows: 24, onData, timeoutMs: 0})
    const type = text => other.pty.sendInput(terminal.pid, Buffer.from(text))
    const see = text => until(`${text} in ${screen}`, () => screen.includes(text))
    await type('stty size; echo "$TERM:$TASK"\n')
    await see('24 80')
    await see('xterm-256color:42')
    await terminal.disconnect()
    const again = await other.pty.connect(terminal.pid, {onData})
    await other.pty.resize(terminal.pid, {cols: 132, rows: 50})
    await type(`sh -c 'stty size; exec sleep 600'\n`)
    await see('50 132')
    await type('\x03')
    await type('exit 9\n')
    await assert.rejects(again.wait(), {exitCode: 9})
    const killed = await box.pty.create({cols: 80, rows: 24, onData})
    assert.equal(await box.pty.kill(killed.pid), true)
    await assert.rejects(killed.wait(), CommandExitError)
  })
})

describe('files', () => {
  test('are written, read, listed, renamed and removed under any name', async () => {
    const home = (await out('pwd')).trim(), name = `tree/deep/${awkward}`
    assert.deepEqual({...await box.files.write(name, 'text'), metadata: 0}, {name: awkward, type: 'file', path: `${home}/${name}`, metadata: 0})
    assert.equal(await other.files.read(name), 'text')
    const written = await box.files.write([{path: `tree/${awkward}\\`, data: new Uint8Array([0, 255, 10]).buffer}, {path: 'tree/empty', data: ''}])
    assert.deepEqual(written.map(f => f.name), [awkward + '\\', 'empty'])
    assert.deepEqual([...await box.files.read(written[0].path, {format: 'bytes'})], [0, 255, 10])
    assert.equal(await box.files.read('tree/empty'), '')

    await out('chmod 750 tree/empty; ln -s deep tree/link')
    await box.files.write('tree/empty', 'full', {gzip: true})
    const info = await box.files.getInfo('tree/empty')
    assert.deepEqual([info.name, info.type, info.size, info.mode, info.permissions], ['empty', 'file', 4, 0o750, '-rwxr-x---'])
    assert.ok(Math.abs(info.modifiedTime - Date.now()) < 60_000 && info.owner !== '')
    const list = async options => (await box.files.list('tree', options)).map(e => [e.path.slice(home.length + 6), e.type, e.symlinkTarget])
    const top = [[awkward + '\\', 'file', undefined], ['deep', 'dir', undefined], ['empty', 'file', undefined], ['link', 'dir', 'deep']]
    assert.deepEqual(await list(), top)
    assert.deepEqual(await list({depth: 2}), top.toSpliced(2, 0, [`deep/${awkward}`, 'file', undefined]))

    assert.deepEqual([await box.files.makeDir('tree/a/b'), await box.files.makeDir('tree/a/b')], [true, false])
    assert.equal((await box.files.rename(name, '-new/name')).path, `${home}/-new/name`)
    await rejects(box.files.rename('-new/name', 'tree/a'), InvalidArgumentError, /in the way/)
    assert.deepEqual([await box.files.exists(name), await box.files.exists('-new/name')], [false, true])
    await box.files.remove('tree')
    for (const call of [box.files.read(name), box.files.getInfo(name), box.files.list('tree'), box.files.rename(name, 'a')].map(p => rejects(p, FileNotFoundError, /there is no/))) await call
    await rejects(box.files.read('-new'), InvalidArgumentError, /is a folder/)
    await rejects(box.files.write('-new', randomBytes(8 << 20).buffer), InvalidArgumentError, /is a folder/)
  })

  test('of 100 MiB arrive whole both ways', async () => {
    const data = randomBytes(100 << 20)
    await box.files.write('large', data.buffer)
    assert.equal((await out('sha256sum <large')).slice(0, 64), sum(data))
    assert.equal(sum(await other.files.read('large', {format: 'bytes'})), sum(data))
    await box.files.remove('large')
  })

  test('stay as they were if an upload is cut', async () => {
    const stream = (parts, end) => new ReadableStream({async pull(c) { parts.length > 0 ? c.enqueue(parts.shift()) : await end(c) }})
    await box.files.write('kept', stream([Buffer.from('who'), Buffer.from('le')], c => c.close()))
    const parts = () => out('ls -A | grep -c ^.atoll- || true')
    await assert.rejects(box.files.write('kept', stream([randomBytes(1 << 20)], async c => {
      await until('the upload to begin', async () => await parts() === '1\n')
      c.error(new Error('cut'))
    })))
    await until('the part to go', async () => await parts() === '0\n')
    assert.equal(await box.files.read('kept'), 'whole')
  })
})
