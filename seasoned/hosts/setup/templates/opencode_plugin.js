// Written by `seasoned init`, and removed by `seasoned uninstall`. Changes to this file are lost at the next `init`.
import { spawn } from "node:child_process"

const COMMAND = ["seasoned-hook", "opencode"]
const OWN_COMMANDS = {}
const LIMIT_MS = 10000
const NOTICE_MS = 30000
const CHANGING_TOOLS = ["bash", "edit", "multiedit", "write", "patch", "apply_patch"]
const SESSION_EVENTS = ["session.created", "session.idle", "session.compacted", "session.deleted"]
const unattended = process.argv.includes("run") // `opencode run` has no screen, so it must not use up a line for the user

// Resolves to the hook's reply, or to {}. It never rejects: a fault of ours must not stop opencode.
const ask = (payload) =>
  new Promise((resolve) => {
    const child = spawn(COMMAND[0], COMMAND.slice(1), { stdio: ["pipe", "pipe", "ignore"], timeout: LIMIT_MS })
    const chunks = []
    child.stdout.on("data", (chunk) => chunks.push(chunk))
    child.on("error", () => resolve(""))
    child.on("close", () => resolve(Buffer.concat(chunks).toString()))
    child.stdin.on("error", () => {})
    child.stdin.end(JSON.stringify(payload))
  })
    .then((reply) => JSON.parse(reply))
    .catch(() => ({}))

export const Seasoned = async ({ directory, client }) => {
  // opencode does not wait for its `event` hook, so a queue keeps the events in order.
  let queue = Promise.resolve({})
  const tell = (hook, input, output) => (queue = queue.then(() => ask({ hook, input, output, cwd: directory, unattended })))
  // A subagent has a session of its own. Its calls belong to its parent's work, and its prompt is not the user's.
  const parents = new Map()
  const topOf = (sessionID) => parents.get(sessionID) ?? sessionID
  const placed = (input) => ({
    ...input,
    sessionID: topOf(input.sessionID),
    agentID: parents.has(input.sessionID) ? input.sessionID : "",
  })
  const lastWords = new Map()
  const postponed = new Map() // questions that came while the agent was at work
  const cutOff = new Set() // sessions that the user or an error stopped, which must not be sent back
  // opencode builds the system prompt anew for every request. One briefing a session keeps its prompt cache warm.
  const briefings = new Map()
  const show = (message) =>
    message && client.tui.showToast({ body: { message, variant: "info", duration: NOTICE_MS } }).catch(() => {})
  // A question is too long for a toast, and must stay. The model never sees a message that is marked as ignored.
  const post = (id, text) =>
    client.session.prompt({ path: { id }, body: { noReply: true, parts: [{ type: "text", text, ignored: true }] } })

  return {
    config: async (config) => {
      config.command = { ...OWN_COMMANDS, ...config.command }
    },

    "experimental.chat.system.transform": async ({ sessionID }, output) => {
      if (!sessionID) return
      const top = topOf(sessionID)
      if (!briefings.has(top)) briefings.set(top, tell("experimental.chat.system.transform", { sessionID: top }, {}))
      const { context: briefing } = await briefings.get(top)
      if (briefing) output.system.push(briefing)
    },

    "chat.message": async (input, output) => {
      if (parents.has(input.sessionID) || output.parts.every((part) => part.ignored)) return
      cutOff.delete(input.sessionID)
      const { context: text, notice } = await tell("chat.message", input, output)
      if (notice?.includes("\n")) postponed.set(input.sessionID, notice)
      else show(notice)
      const last = output.parts.at(-1)
      if (!text || !last) return
      const place = { id: `${last.id}s`, sessionID: input.sessionID, messageID: output.message.id }
      output.parts.push({ ...place, type: "text", text, synthetic: true })
    },

    "tool.execute.before": async (input, output) => {
      if (!CHANGING_TOOLS.includes(input.tool)) return
      const { refusal, notice } = await tell("tool.execute.before", placed(input), output)
      show(notice)
      if (refusal) throw new Error(refusal)
    },

    "tool.execute.after": async (input, output) => {
      const { context: text } = await tell("tool.execute.after", placed(input), output)
      if (!text) return
      if (typeof output.output === "string") output.output += `\n${text}`
      else output.content?.push({ type: "text", text })
    },

    "experimental.text.complete": async ({ sessionID }, { text }) => {
      lastWords.set(sessionID, text)
    },

    event: async ({ event }) => {
      const { sessionID, info, part } = event.properties ?? {}
      if (event.type === "session.created" && info?.parentID) parents.set(info.id, topOf(info.parentID))
      if (event.type === "session.error") cutOff.add(sessionID)
      if (event.type === "session.compacted") briefings.delete(sessionID)
      if (event.type === "message.part.updated" && part?.state?.status === "error") {
        // A tool that throws fires no after-hook.
        await tell("event", { ...event, properties: { part, sessionID: topOf(part.sessionID) } })
      } else if (SESSION_EVENTS.includes(event.type) && !parents.has(sessionID)) {
        const text = lastWords.get(sessionID)
        lastWords.delete(sessionID)
        const status = cutOff.has(sessionID) ? "aborted" : "completed"
        const { send_back, notice } = await tell("event", event, { text, status })
        const said = [postponed.get(sessionID), notice].filter(Boolean).join("\n")
        postponed.delete(sessionID)
        if (said.includes("\n")) await post(sessionID, said).catch(() => show(said))
        else show(said)
        const parts = [{ type: "text", text: send_back, synthetic: true }]
        if (send_back) await client.session.promptAsync({ path: { id: sessionID }, body: { parts } }).catch(() => {})
      }
    },
  }
}
