// A stand-in for jatos.js, after its source. Requests queue in order. Each waits 30 s for an answer, and is tried five
// more times, a second apart. The server lives in localStorage, and gives each page load a result of its own.
(() => {
  const server = () => JSON.parse(localStorage.getItem("server") ?? '{"results": [], "batch": {}, "ended": []}');
  const change = (edit) => {
    const state = server();
    edit(state);
    localStorage.setItem("server", JSON.stringify(state));
  };
  const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
  let queue = Promise.resolve();
  let result;

  async function request(store) {
    for (let retries = 5; retries >= 0; retries--) {
      const network = localStorage.getItem("network");
      if (network !== "down") change(store);
      if (!network) return;
      await pause((network === "slow" ? 30000 : 0) + 1000);
    }
    throw new Error("timeout");
  }
  const queued = (store) => (queue = queue.catch(() => {}).then(() => request(store)));

  window.jatos = {
    studyId: 3,
    server,
    onLoad(callback) {
      addEventListener("load", () => {
        this.urlQueryParameters = Object.fromEntries(new URLSearchParams(location.search));
        change((state) => (result = state.results.push("") - 1));
        callback();
      });
    },
    submitResultData: (data) => queued((state) => (state.results[result] = data)),
    endStudy: () => queued((state) => state.ended.push(true)),
    endStudyAjax: (successful) => queued((state) => state.ended.push(successful)),
    batchSession: {
      get: (name) => server().batch[name],
      // A change is refused if the session has changed since this page last heard of it.
      async set(name, value) {
        const isLate = localStorage.getItem("rival");
        localStorage.removeItem("rival");
        change((state) => (state.batch[name] = value));
        if (isLate) throw new Error("SESSION_FAIL");
      },
    },
  };
})();
