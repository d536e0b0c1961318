// The page asks again after each interval, and gives an answer up after its patience. It keeps no connection open in
// between, since a browser has only six for all the tabs of one server.
const interval = 1000;
const patience = 3000;

async function ask(signal) {
  try {
    const response = await fetch(`/view${location.pathname}${location.search}`, {signal: AbortSignal.any([signal, AbortSignal.timeout(patience)])});
    if (response.ok) return {view: await response.json()};
    const detail = (await response.text()).slice(0, 300);
    if ([401, 403].includes(response.status)) {
      return {fault: {why: `This page was refused (${response.status}). If you reach it through a proxy, log in there again.`, detail}};
    }
    return {fault: {why: `atoll ui answered with an error (${response.status}).`, detail}};
  } catch (error) {
    const what = error.name === 'TimeoutError' ? 'atoll ui does not answer.' : 'atoll ui has stopped, or cannot be reached.';
    return {fault: {why: `${what} The page resumes when it is back.`}};
  }
}

// follow calls show with each {view} of the page's address, or each {fault}, for as long as goOn says so. It returns a
// function that asks at once, and drops the answer to any question before.
export function follow(show, goOn) {
  let asking, timer;
  return async function refresh() {
    asking?.abort();
    clearTimeout(timer);
    const {signal} = asking = new AbortController();
    const answer = await ask(signal);
    if (signal.aborted) return;
    timer = setTimeout(() => goOn() && refresh(), interval);
    show(answer);
  };
}
