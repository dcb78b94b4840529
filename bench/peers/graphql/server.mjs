// @neo4j/graphql on graphql-yoga, over the floor's graph. It checks no token and logs nothing.
import { createServer } from "node:http";
import { Neo4jGraphQL } from "@neo4j/graphql";
import { createYoga } from "graphql-yoga";
import neo4j from "neo4j-driver";

const { LISTEN, NEO4J_URI, NEO4J_USERNAME, NEO4J_PASSWORD } = process.env;

const typeDefs = `
  type Instance @node(labels: ["BenchInstance"]) {
    env: String!
    address: String!
    name: String! @alias(property: "node")
    index: Int!
    state: String!
    targets: [Instance!]! @relationship(type: "BENCH_USES", direction: OUT)
  }`;

const driver = neo4j.driver(NEO4J_URI, neo4j.auth.basic(NEO4J_USERNAME, NEO4J_PASSWORD), { telemetryDisabled: true });
const schema = await new Neo4jGraphQL({ typeDefs, driver }).getSchema();

// Naming the database saves a round trip to find it.
const yoga = createYoga({ schema, logging: false, context: { sessionConfig: { database: "neo4j" } } });
const [host, port] = LISTEN.split(":");
createServer(yoga).listen(Number(port), host);
