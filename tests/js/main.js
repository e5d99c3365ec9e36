// Answer each line of standard input, a stream to read, with a line that says what was read.

import { createInterface } from "node:readline";

import { read } from "./clients.js";

console.log = console.error; // a client's own logging must stay out of the answers
const answer = (value) => process.stdout.write(JSON.stringify(value) + "\n");

answer("ready");
for await (const line of createInterface({ input: process.stdin })) {
  const { client, dialect, chunks } = JSON.parse(line);
  const bytes = chunks.map((chunk) => Buffer.from(chunk, "base64"));
  answer(await read(client, dialect, bytes));
}
