// Medplum's router has no server of its own. Usage: node medplum.cjs PORT TOKEN
const http = require("node:http");
const core = require("@medplum/core");
const { readJson } = require("@medplum/definitions");
const { FhirRouter, MemoryRepository } = require("@medplum/fhir-router");

core.indexStructureDefinitionBundle(readJson("fhir/r4/profiles-types.json"));
core.indexStructureDefinitionBundle(readJson("fhir/r4/profiles-resources.json"));
core.indexSearchParameterBundle(readJson("fhir/r4/search-parameters.json"));

const [port, token] = process.argv.slice(2);
const router = new FhirRouter();
const repository = new MemoryRepository();

async function answer(request) {
  if (request.headers.authorization !== `Bearer ${token}`) return [core.unauthorized];
  const chunks = [];
  for await (const chunk of request) chunks.push(chunk);
  const body = chunks.length ? JSON.parse(Buffer.concat(chunks)) : undefined;
  const { method, url, headers } = request;
  return router.handleRequest({ method, url, headers, body, pathname: "", params: {}, query: {} }, repository);
}

http
  .createServer(async (request, response) => {
    const [outcome, resource] = await answer(request);
    response.writeHead(core.getStatus(outcome), { "Content-Type": "application/fhir+json" });
    response.end(JSON.stringify(resource ?? outcome));
  })
  .listen(Number(port), "127.0.0.1");
