// Written by `seasoned init`, and removed by `seasoned uninstall`. Changes to this file are lost at the next `init`.
import { spawn } from "node:child_process"

const COMMAND = ["seasoned-hook", "opencode"]
const LIMIT_MS = 10000
const SESSION_EVENTS = ["session.created", "session.idle", "session.compacted", "session.deleted"]

// Resolves to the text for the model, or to "". It never rejects: a fault of ours must not stop opencode.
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
    .then((reply) => JSON.parse(reply).context ?? "")
    .catch(() => "")

export const Seasoned = async ({ directory }) => {
  const tell = (hook, input, output) => ask({ hook, input, output, cwd: directory })
  // opencode builds the system prompt anew for every request. One briefing a session keeps its prompt cache warm.
  const briefings = new Map()

  return {
    "experimental.chat.system.transform": async ({ sessionID }, output) => {
      if (!sessionID) return
      if (!briefings.has(sessionID)) briefings.set(sessionID, tell("experimental.chat.system.transform", { sessionID }, {}))
      const briefing = await briefings.get(sessionID)
      if (briefing) output.system.push(briefing)
    },

    "chat.message": async (input, output) => {
      const text = await tell("chat.message", input, output)
      const last = output.parts.at(-1)
      if (!text || !last) return
      const place = { id: `${last.id}s`, sessionID: input.sessionID, messageID: output.message.id }
      output.parts.push({ ...place, type: "text", text, synthetic: true })
    },

    "tool.execute.after": async (input, output) => {
      const text = await tell("tool.execute.after", input, output)
      if (!text) return
      if (typeof output.output === "string") output.output += `\n${text}`
      else output.content?.push({ type: "text", text })
    },

    event: async ({ event }) => {
      if (event.type === "session.compacted") briefings.delete(event.properties.sessionID)
      // A tool that throws fires no after-hook.
      const failed = event.type === "message.part.updated" && event.properties.part?.state?.status === "error"
      if (failed || SESSION_EVENTS.includes(event.type)) await tell("event", event)
    },
  }
}
