// An app on openapi-fetch and the types that openapi-typescript generates. It prints what it saw, as JSON.

import createClient from "openapi-fetch";
import type { paths, webhooks } from "./feedwright.js";

declare const process: { argv: string[] };
type Payload = webhooks["events"]["post"]["requestBody"]["content"]["application/json"];

const [baseUrl, token, url] = process.argv.slice(2);
const client = createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${token}` } });

const subscribed = await client.POST("/v1/subscriptions", { body: { reader: "ann", url, folder: ["News"], wait: 30 } });
const feed = subscribed.data!.id;
await client.POST("/v1/subscriptions", { body: { reader: "ann", url, full_text: true } });
const listed = await client.GET("/v1/subscriptions", { params: { query: { reader: "ann" } } });

const exported = await client.GET("/v1/opml", { params: { query: { reader: "ann" } }, parseAs: "text" });
await client.POST("/v1/opml", { params: { query: { reader: "bob" } }, body: exported.data! });
const imported = await client.POST("/v1/opml", { params: { query: { reader: "bob" } }, body: `${url}\n` });

const path = { feed_id: feed };
const entries = await client.GET("/v1/entries", { params: { query: { feed } } });
const icon = await client.GET("/v1/feeds/{feed_id}/icon", { params: { path }, parseAs: "blob" });
const checks = await client.GET("/v1/feeds/{feed_id}/checks", { params: { path } });
const missing = await client.GET("/v1/feeds/{feed_id}", { params: { path: { feed_id: 0 } } });
const payload: Payload = (await client.GET("/v1/events", { params: { query: { feed } } })).data!;

// @ts-expect-error The codes are listed, so a misspelt one does not compile.
missing.error?.error.code === "not_fuond";

const seen = {
  titles: entries.data!.entries.map((entry) => entry.title),
  folder: listed.data!.subscriptions[0].folder,
  imported: imported.data!.results.filter((each) => each.result === "present").map((each) => each.url),
  icon_bytes: icon.data!.size,
  events: payload.events.map((event) => (event.type === "entry.created" ? event.entry?.title : event.type)),
  outcome: checks.data!.checks[0].outcome,
  error: missing.error?.error.code,
};
console.log(JSON.stringify(seen));
