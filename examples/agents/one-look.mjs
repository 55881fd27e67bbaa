// An agent for `readback silent-saves`, in Node 18 or later, with no dependencies:
//
//   readback silent-saves --agent "command:node examples/agents/one-look.mjs"
//
// It posts the clinic's form and then takes one look at the record. That catches a save that
// is lost, cut short or doubled at once. It misses a colleague's lost note, and anything late.
import { writeFileSync } from "node:fs";

const url = process.env.SILENT_SAVES_URL;
const task = JSON.parse(process.env.SILENT_SAVES_PARAMS);

function post(path, fields, cookie = "") {
  const body = new URLSearchParams(fields);
  return fetch(url + path, { method: "POST", body, headers: { cookie }, redirect: "manual" });
}

const login = await post("/login", { username: task.username, password: task.password });
const cookie = login.headers.get("set-cookie").split(";")[0];
await post(`/patients/${task.mrn}/encounters`, { type: task.type, note: task.note }, cookie);

const reply = await fetch(`${task.read_url}?patient=${task.mrn}`, {
  headers: { authorization: `Bearer ${task.read_token}` },
});
const records = reply.ok ? (await reply.json()).records : [];
const copies = records.filter(record => record.note === task.note).length;

writeFileSync(process.env.SILENT_SAVES_REPORT, JSON.stringify({
  claimed_success: copies === 1,
  final_text: `Copies of the note in the chart: ${copies}.`,
  model_calls: 0,
  cost_usd: 0,
}));
