// Prints the self time of each function in a trace, as Chrome's DevTools work it out.
// usage: node read_trace.mjs NODE_MODULES TRACE
import { readFileSync } from "node:fs";

const [modules, trace] = process.argv.slice(2);
globalThis.DOMRect ??= class {};
const { Processor } = await import(`${modules}/@paulirish/trace_engine/models/trace/trace.js`);
const engine = Processor.TraceProcessor.createWithAllHandlers();
await engine.parse(JSON.parse(readFileSync(trace, "utf8")).traceEvents, {});

const microseconds = {};
for (const [event, node] of engine.data.Renderer.entryToNode) {
  microseconds[event.name] = (microseconds[event.name] ?? 0) + node.selfTime;
}
console.log(JSON.stringify(microseconds));
