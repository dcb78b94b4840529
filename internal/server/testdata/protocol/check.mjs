// Checks a server with the reference implementations of its protocols. It takes ENDPOINT and TOKEN from
// the environment; the endpoint must have a service "a" with a node "part".
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { buildClientSchema, getIntrospectionQuery, validateSchema } from 'graphql';
import { auditServer } from 'graphql-http';
import { createClient } from 'graphql-ws';
import { Webhook } from 'standardwebhooks';
import WebSocket from 'ws';

const url = process.env.ENDPOINT;
const Authorization = `Bearer ${process.env.TOKEN}`;

const fetchFn = (input, init = {}) => fetch(input, { ...init, headers: { ...init.headers, Authorization } });

async function ask(query) {
  const answer = await fetchFn(url, { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify({ query }) });
  const { data, errors } = await answer.json();
  assert.equal(errors, undefined);
  return data;
}

const grow = () => ask('mutation { scale(service: "a", node: "part", by: 1, options: {wait: 60}) { run { id } } }');
const socket = (params) => createClient({ url: url.replace('http', 'ws'), webSocketImpl: WebSocket, connectionParams: params, retryAttempts: 0 });

test('every audit of GraphQL over HTTP', async () => {
  const results = await auditServer({ url, fetchFn });
  assert.ok(results.length > 50);
  assert.deepEqual(results.filter((r) => r.status !== 'ok').map((r) => `${r.name}: ${r.reason}`), []);
});

test('introspection gives a valid schema', async () => {
  assert.deepEqual(validateSchema(buildClientSchema(await ask(getIntrospectionQuery()))), []);
});

test('graphql-ws follows events and a run to its end', async () => {
  const client = socket({ Authorization });
  const { topology } = await ask('{ topology { cursor } }');
  const events = client.iterate({ query: `subscription { events(after: "${topology.cursor}") { cursor } }` });
  const { scale } = await grow();
  assert.equal(Number((await events.next()).value.data.events.cursor), Number(topology.cursor) + 1);
  await events.return();
  let last;
  for await (last of client.iterate({ query: `subscription { run(id: "${scale.run.id}") { run { state } } }` }));
  assert.equal(last.data.run.run.state, 'SUCCEEDED');
  await assert.rejects(client.iterate({ query: 'subscription { nothing }' }).next());
  await client.dispose();
});

test('graphql-ws is told that a bad token is forbidden', async () => {
  await assert.rejects(socket({ Authorization: 'Bearer wrong' }).iterate({ query: '{ environments }' }).next(), { code: 4403 });
});

test('Standard Webhooks verifies a delivery', async () => {
  const receiver = createServer().listen(0, '127.0.0.1');
  await once(receiver, 'listening');
  const { createWebhook } = await ask(`mutation { createWebhook(url: "http://127.0.0.1:${receiver.address().port}/") { secret webhook { id } } }`);
  const delivery = once(receiver, 'request');
  await grow();
  const [request, response] = await delivery;
  const event = new Webhook(createWebhook.secret).verify(await text(request), request.headers);
  assert.equal(event.service, 'a');
  await ask(`mutation { deleteWebhook(id: "${createWebhook.webhook.id}") }`);
  response.end();
  receiver.close().closeAllConnections();
});
