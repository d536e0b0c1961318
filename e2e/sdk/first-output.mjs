// The benchmark's user of the SDK. For each line "POOL COUNT ENVS" of its input, it creates that many sandboxes at once, with
// variables if ENVS is true, and runs a command in each.
// It prints the milliseconds until each one's first output as a line of JSON, once it has killed them.
import {createInterface} from 'node:readline'
import {Sandbox} from 'e2b'

async function first(pool, withEnvs) {
  let took
  const start = performance.now()
  const box = await Sandbox.create(pool, withEnvs ? {envs: {TASK: '42'}} : {})
  const {stdout} = await box.commands.run('echo ${TASK:-none}', {onStdout: () => { took ??= performance.now() - start }})
  if (stdout !== (withEnvs ? '42\n' : 'none\n')) throw new Error(`the command printed ${stdout}`)
  return {box, took}
}

for await (const line of createInterface({input: process.stdin})) {
  const [pool, count, envs] = line.split(' ')
  const made = await Promise.all(Array.from({length: Number(count)}, () => first(pool, envs === 'true')))
  await Promise.all(made.map(({box}) => box.kill()))
  console.log(JSON.stringify(made.map(({took}) => took)))
}
