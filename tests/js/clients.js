// Each client's ordinary streaming call, and what its user ends up with. Shares no code with the
// product. `fetch` is a stand-in, so there is no socket.

import { createAmazonBedrock } from "@ai-sdk/amazon-bedrock";
import { createBedrockAnthropic } from "@ai-sdk/amazon-bedrock/anthropic";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createGoogle } from "@ai-sdk/google";
import { createOpenAI } from "@ai-sdk/openai";
import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import OpenAI from "openai";

let served, headers;

globalThis.fetch = async () => new Response(ReadableStream.from(served), { headers });

const apiKey = "none";
const aws = { apiKey, fetch, region: "us-east-1" };
const ask = { model: "toy", messages: [{ role: "user", content: "Hi" }] };
const openai = new OpenAI({ apiKey, fetch, maxRetries: 0 });
const anthropic = new Anthropic({ apiKey, fetch, maxRetries: 0 });
const google = new GoogleGenAI({ apiKey, vertexai: false });

const joined = (parts, key) => (parts ?? []).map((part) => part[key] ?? "").join("");
const ofType = (parts, ...types) => (parts ?? []).filter((part) => types.includes(part.type));

async function chat(reading) {
  const completion = await openai.chat.completions.stream(ask).finalChatCompletion();
  const { message, finish_reason } = completion.choices[0];
  reading.text = (message.content ?? "") + (message.refusal ?? "");
  reading.reasoning = null; // no field of OpenAI's, so the accumulator keeps the last piece only
  const legacy = message.function_call ? [{ function: message.function_call }] : [];
  for (const call of [...(message.tool_calls ?? []), ...legacy]) {
    const body = call.custom ?? call.function;
    reading.calls.push([call.id, body.name, body.arguments ?? body.input]);
  }
  reading.finish = finish_reason;
  reading.output_tokens = completion.usage?.completion_tokens;
}

async function completions(reading) {
  for await (const chunk of await openai.completions.create({ ...ask, stream: true })) {
    for (const choice of chunk.choices.filter((choice) => choice.index === 0)) {
      reading.text += choice.text;
      reading.finish = choice.finish_reason ?? reading.finish;
    }
    reading.output_tokens = chunk.usage?.completion_tokens ?? reading.output_tokens;
  }
}

async function responses(reading) {
  const response = await openai.responses.stream({ model: "toy", input: "Hi" }).finalResponse();
  for (const item of ofType(response.output, "message")) {
    reading.text += joined(item.content, "text") + joined(item.content, "refusal");
  }
  for (const item of ofType(response.output, "reasoning")) {
    const [summary, content] = [joined(item.summary, "text"), joined(item.content, "text")];
    reading.reasoning += summary === content ? summary : summary + content;
  }
  for (const item of ofType(response.output, "function_call", "custom_tool_call")) {
    reading.calls.push([item.call_id, item.name, item.arguments ?? item.input]);
  }
  reading.finish = response.incomplete_details?.reason ?? response.status;
  reading.output_tokens = response.usage?.output_tokens;
}

async function messages(reading) {
  // The beta accumulator is the ordinary one with more block types.
  const message = await anthropic.beta.messages.stream({ ...ask, max_tokens: 1 }).finalMessage();
  reading.text = joined(ofType(message.content, "text"), "text");
  reading.reasoning = joined(ofType(message.content, "thinking"), "thinking");
  for (const block of ofType(message.content, "tool_use")) {
    reading.calls.push([block.id, block.name, JSON.stringify(block.input)]);
  }
  reading.finish = message.stop_reason;
  reading.output_tokens = message.usage.output_tokens;
}

// This SDK has no accumulator, so add the chunks up as its users do.
async function gemini(reading) {
  const chunks = await google.models.generateContentStream({ model: "toy", contents: "Hi" });
  for await (const chunk of chunks) {
    const candidate = chunk.candidates?.find((candidate) => !candidate.index);
    for (const part of candidate?.content?.parts ?? []) {
      reading[part.thought ? "reasoning" : "text"] += part.text ?? "";
      const call = part.functionCall;
      if (call?.name) reading.calls.push([call.id, call.name, JSON.stringify(call.args ?? {})]);
    }
    if (chunk.promptFeedback?.blockReason) reading.finish ??= "SAFETY";
    reading.finish = candidate?.finishReason ?? reading.finish;
    const { candidatesTokenCount: answer, thoughtsTokenCount: thoughts } = chunk.usageMetadata ?? {};
    if (answer || thoughts) reading.output_tokens = (answer ?? 0) + (thoughts ?? 0);
  }
}

const aiSdk = (model) => async (reading) => {
  const prompt = [{ role: "user", content: [{ type: "text", text: "Hi" }] }];
  const { stream } = await model.doStream({ prompt, maxOutputTokens: 1 });
  const summaries = new Set(); // of a compaction, which come as marked text
  for await (const part of stream) {
    if (part.type === "text-start") {
      if (part.providerMetadata?.anthropic?.type === "compaction") summaries.add(part.id);
    } else if (part.type === "text-delta") {
      if (!summaries.has(part.id)) reading.text += part.delta;
    } else if (part.type === "reasoning-delta") {
      reading.reasoning += part.delta;
    } else if (part.type === "tool-call") {
      if (!part.providerExecuted) reading.calls.push([part.toolCallId, part.toolName, part.input]);
    } else if (part.type === "error") {
      reading.errors.push(described(part.error));
    } else if (part.type === "finish") {
      reading.finish = part.finishReason.unified;
      reading.output_tokens = part.usage.outputTokens.total;
    }
  }
};

const READERS = {
  node: { chat, responses, anthropic: messages, gemini, completions },
  "ai-sdk": {
    chat: aiSdk(createOpenAI({ apiKey }).chat("toy")),
    responses: aiSdk(createOpenAI({ apiKey }).responses("toy")),
    anthropic: aiSdk(createAnthropic({ apiKey })("toy")),
    gemini: aiSdk(createGoogle({ apiKey })("toy")),
    completions: aiSdk(createOpenAI({ apiKey }).completion("toy")),
    bedrock: aiSdk(createAmazonBedrock(aws)("toy")),
    "bedrock-invoke": aiSdk(createBedrockAnthropic(aws)("toy")),
  },
};

// Of the some forty schemas that refused an event, keep the objections of those for its type.
function objections(issues, above = []) {
  return issues.flatMap((issue) => {
    const path = [...above, ...issue.path];
    const isOtherType = (one) => one.path.join() === "type" && one.code !== "invalid_type";
    const near = (issue.errors ?? []).filter((branch) => !branch.some(isOtherType));
    if (!near.length) return [`${path.join(".")}: ${issue.message}`];
    return near.flatMap((branch) => objections(branch, path));
  });
}

function described(error) {
  const { issues } = error.cause ?? {};
  const refusal = issues && `${objections(issues).join("; ")} in ${JSON.stringify(error.value)}`;
  return {
    name: error.constructor.name,
    message: refusal ?? error.message ?? JSON.stringify(error),
    retryable: error.isRetryable ?? null,
  };
}

export async function read(client, dialect, chunks) {
  const reader = READERS[client][dialect];
  const reading = { text: "", reasoning: "", calls: [], errors: [] };
  const isBinary = dialect.startsWith("bedrock");
  headers = { "content-type": isBinary ? "application/vnd.amazon.eventstream" : "text/event-stream" };
  served = chunks;
  try {
    await reader(reading);
  } catch (error) {
    reading.errors.push(described(error));
  }
  return reading;
}
