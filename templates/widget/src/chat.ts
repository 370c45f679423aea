// The console's chat. The gateway renders each turn; this sends messages, and puts what comes back in place.

/** What the gateway says of a conversation. */
type Log = { html: string; sessions: { session_id: string; title: string }[]; following?: string };

/** One line of a run's stream: the whole turn, or only the text that is being written. */
type News = { turn?: string; text?: string; ended?: { run_id: string; status: string; outputs?: unknown } };

class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

function find<T extends HTMLElement>(selector: string): T {
  const element = document.querySelector<T>(selector);
  if (!element) throw new Error(`the page has no ${selector}`);
  return element;
}

/** Frames on other sites may be refused storage, and then remember nothing across a reload. */
function remember(key: string, value?: string): string {
  try {
    if (value !== undefined) sessionStorage.setItem(key, value);
    return sessionStorage.getItem(key) ?? "";
  } catch {
    return value ?? "";
  }
}

class Chat {
  readonly settings = find(".chat").dataset;
  readonly log = find(".chat .log");
  readonly turns = find(".chat .turns");
  readonly problem = find(".chat [role=alert]");
  readonly form = find<HTMLFormElement>(".chat form");
  readonly field = find<HTMLTextAreaElement>(".chat textarea");
  readonly stop = find<HTMLButtonElement>(".chat .stop");
  readonly door = find(".chat .sign-in");
  readonly picker = document.querySelector<HTMLSelectElement>(".chat select");
  /** A frame keeps one conversation for each address that it is given. */
  readonly memory = `patchbay-chat ${location.search}`;

  /** A frame on another site gets no cookie, and shows a pass instead. */
  pass = remember("patchbay-chat-pass");
  session = this.settings.session || (this.settings.embedded ? remember(this.memory) : "");
  /** The run whose answer is on its way, or a promise of it while the message is being sent. */
  run?: Promise<string>;
  /** Ends whatever is being loaded for the conversation that is shown. */
  leave = new AbortController();
  /** The same for each try at sending one message, so that it is never answered twice. */
  key = "";

  start() {
    this.form.onsubmit = (event) => {
      event.preventDefault();
      if (!this.run && this.field.value.trim()) this.attempt(() => this.send());
    };
    this.field.oninput = () => {
      this.key = "";
    };
    this.field.onkeydown = (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      this.form.requestSubmit();
    };
    this.stop.onclick = () => this.attempt(async () => this.run && this.ask("stop", { run: await this.run }, "POST"));
    this.picker?.addEventListener("change", () => this.attempt(() => this.open(this.picker?.value ?? "")));
    document.querySelector(".chat .anew")?.addEventListener("click", () => {
      this.field.focus();
      this.attempt(() => this.open(""));
    });
    find(".chat .sign-in button").onclick = () => open("/console/chat/sign-in", "patchbay-sign-in", "popup,width=520,height=680");
    addEventListener("message", (event) => {
      if (event.origin !== location.origin || event.data?.type !== "patchbay:pass") return;
      this.pass = remember("patchbay-chat-pass", event.data.pass);
      this.attempt(() => this.open(this.session));
    });
    this.attempt(() => this.open(this.session));
  }

  async attempt(work: () => Promise<unknown>) {
    this.problem.textContent = "";
    try {
      await work();
    } catch (error) {
      if (error instanceof DOMException && error.name === "AbortError") return;
      if (error instanceof Refusal && error.status === 401) this.door.hidden = false;
      else this.problem.textContent = error instanceof Refusal ? error.message : "The gateway cannot be reached. Try again.";
    }
  }

  async ask(path: string, fields: Record<string, string>, method = "GET", signal?: AbortSignal): Promise<Response> {
    const query = new URLSearchParams({ agent: this.settings.agent ?? "", debugMode: this.settings.debug ?? "", ...fields });
    const headers: HeadersInit = this.pass ? { "Patchbay-Chat-Pass": this.pass } : {};
    const response = await (method === "GET"
      ? fetch(`/console/chat/${path}?${query}`, { headers, signal })
      : fetch(`/console/chat/${path}`, { method, headers, signal, body: query }));
    if (response.ok) return response;
    const { error } = await response.json();
    throw new Refusal(response.status, [error.message, error.hint].filter(Boolean).join("; "));
  }

  /** Shows a conversation, or an empty one. A run that is left goes on in the gateway. */
  async open(session: string) {
    this.leave.abort();
    this.leave = new AbortController();
    this.expect(undefined);
    const { signal } = this.leave;
    let log: Log;
    try {
      log = await (await this.ask("log", { session }, "GET", signal)).json();
    } catch (error) {
      // What a frame remembers may have expired, or be the last person's.
      if (!session || !(error instanceof Refusal) || error.status !== 404) throw error;
      await this.open("");
      if (this.settings.embedded) return;
      throw error;
    }
    this.door.hidden = true;
    this.picker?.replaceChildren(
      new Option("New conversation", ""),
      ...log.sessions.map((s) => new Option(s.title, s.session_id)),
    );
    this.choose(session, "This conversation");
    this.turns.innerHTML = log.html;
    this.log.scrollTop = this.log.scrollHeight;
    if (log.following) await this.follow(log.following, signal);
  }

  choose(session: string, title: string) {
    this.session = session;
    if (this.picker) {
      if (![...this.picker.options].some((option) => option.value === session)) this.picker.add(new Option(title, session), 1);
      this.picker.value = session;
    }
    if (this.settings.embedded) return void remember(this.memory, session);
    const address = new URL(location.href);
    if (session) address.searchParams.set("session", session);
    else address.searchParams.delete("session");
    history.replaceState(null, "", address);
  }

  expect(run?: Promise<string>) {
    this.run = run;
    if (!run && document.activeElement === this.stop) this.field.focus();
    this.form.classList.toggle("answering", Boolean(run));
  }

  async send() {
    const message = this.field.value;
    const { signal } = this.leave;
    this.key ||= crypto.getRandomValues(new Uint32Array(4)).join("-");
    const fields = { message, key: this.key, session: this.session, inputs: this.settings.inputs ?? "" };
    const sent = this.ask("send", fields, "POST").then((response) => response.json());
    this.expect(sent.then((run) => run.run_id).catch(() => ""));
    this.field.readOnly = true;
    try {
      const run: { run_id: string; session_id: string } = await sent;
      this.field.value = this.key = "";
      if (signal.aborted) return;
      this.choose(run.session_id, message.slice(0, 60));
      this.attempt(() => this.follow(run.run_id, signal));
    } catch (error) {
      this.expect(undefined);
      throw error;
    } finally {
      this.field.readOnly = false;
      this.field.focus();
    }
  }

  /** Shows a run until it ends. It outlives a lost connection and a restart, so this reconnects. */
  async follow(run: string, signal: AbortSignal) {
    this.expect(Promise.resolve(run));
    for (let pause = 250; ; pause = Math.min(pause * 2, 8000)) {
      try {
        for await (const news of lines<News>(await this.ask("follow", { run }, "GET", signal))) {
          pause = 250;
          this.show(run, news);
          if (news.ended) return this.end(news.ended);
        }
      } catch (error) {
        if (signal.aborted) return;
        if (error instanceof Refusal && error.status < 500) {
          this.expect(undefined);
          throw error;
        }
        this.problem.textContent = "The connection is lost. Trying again…";
      }
      await new Promise((resume) => setTimeout(resume, pause));
    }
  }

  show(run: string, news: News) {
    const atEnd = this.log.scrollHeight - this.log.scrollTop - this.log.clientHeight < 48;
    const before = document.getElementById(run);
    this.problem.textContent = "";
    if (news.turn) {
      const opened = [...(before?.querySelectorAll("details[open]") ?? [])].map((details) => details.id);
      if (before) before.outerHTML = news.turn;
      else this.turns.insertAdjacentHTML("beforeend", news.turn);
      for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
    }
    const writing = document.getElementById(run)?.querySelector(".writing");
    if (writing && news.text) writing.innerHTML = news.text;
    if (atEnd || !before) this.log.scrollTop = this.log.scrollHeight;
  }

  end({ run_id, status, outputs }: NonNullable<News["ended"]>) {
    this.expect(undefined);
    // Screen readers get the answer once, whole.
    find(".chat [role=status]").textContent = document.getElementById(run_id)?.querySelector(".answer")?.textContent ?? "";
    const { agent, saveInto, parents } = this.settings;
    if (!saveInto || status !== "COMPLETED" || parent === window) return;
    const message = { type: "patchbay:outputs", saveInto, agent, session_id: this.session, run_id, value: outputs ?? {} };
    // The browser delivers it only if the parent has the origin. Some browsers say which that is.
    const actual = location.ancestorOrigins?.[0];
    for (const origin of parents?.split(" ") ?? []) {
      if (!actual || actual === "null" || actual === new URL(origin).origin) parent.postMessage(message, origin);
    }
  }
}

async function* lines<T>(response: Response): AsyncGenerator<T> {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; reader; ) {
    const { value, done } = await reader.read();
    if (done) return;
    const whole = (rest + value).split("\n");
    rest = whole.pop() ?? "";
    for (const line of whole) yield JSON.parse(line);
  }
}

/** Runs in the window that a chat opened for signing in, and hands that chat a pass. */
async function handOver() {
  if (!opener) return;
  const response = await fetch("/console/chat/pass", { method: "POST" });
  if (!response.ok) return;
  opener.postMessage({ type: "patchbay:pass", pass: await response.json() }, location.origin);
  close();
}

if (document.querySelector(".chat")) new Chat().start();
else if (document.querySelector("[data-hand-over]")) handOver();
