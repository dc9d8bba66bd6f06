// The AI SDK's quick-start agent. Each line in is a customer's message or a tool's result, and each line out is a
// tool call or a reply.
import { createInterface } from "node:readline";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { createOpenAI } from "@ai-sdk/openai";
import { generateText, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const hear = async () => JSON.parse((await lines.next()).value ?? "null");
const tell = (value) => console.log(JSON.stringify(value));

globalThis.AI_SDK_LOG_WARNINGS = false;
const { provider, modelName, baseURL, instructions, declared, providerOptions, stream } = await hear();
const create = { openai: createOpenAI, anthropic: createAnthropic, google: createGoogleGenerativeAI }[provider];
const model = create({ baseURL, apiKey: "key" })(modelName);

const tools = {};
for (const { name, description, names } of declared) {
  const inputSchema = z.object(Object.fromEntries(names.map((each) => [each, z.string()])));
  tools[name] = tool({ description, inputSchema, execute: (input) => (tell({ name, input }), hear()) });
}

let messages = [];
for (let heard; (heard = await hear()); ) {
  messages = [...(heard.first ? [] : messages), { role: "user", content: heard.text }];
  const options = { model, instructions, messages, tools, providerOptions, stopWhen: stepCountIs(20), maxRetries: 0 };
  const result = await (stream ? streamText : generateText)(options);
  messages.push(...(await result.responseMessages));
  tell({ reply: await result.text });
}
