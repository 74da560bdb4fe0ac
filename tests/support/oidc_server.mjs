// A real OIDC server on loopback. Arguments: the folder in which oidc-provider is installed, and
// the redirect address of the browser client. It prints its issuer address, then serves.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const [folder, redirectUri] = process.argv.slice(2);
const entry = createRequire(`${folder}/`).resolve("oidc-provider");
const { default: Provider } = await import(pathToFileURL(entry));

const server = createServer();
await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
const issuer = `http://127.0.0.1:${server.address().port}`;

const machine = (client_id) => ({
  client_id,
  client_secret: "secret",
  grant_types: ["client_credentials"],
  redirect_uris: [],
  response_types: [],
});
const browser = { client_id: "console", client_secret: "secret", redirect_uris: [redirectUri] };

function provider(method) {
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  return new Provider(issuer, {
    jwks: { keys: [{ ...privateKey.export({ format: "jwk" }), kid: randomUUID() }] },
    ...(method && {
      clientAuthMethods: [method],
      clientDefaults: { token_endpoint_auth_method: method },
    }),
    clients: [machine("pipeline"), machine("unmapped"), machine("short-lived"), browser],
    claims: { email: ["email", "email_verified"], profile: ["preferred_username"] },
    conformIdTokenClaims: false,
    pkce: { required: () => true },
    findAccount: (_, sub) => ({
      accountId: sub,
      claims: () => ({
        sub,
        preferred_username: sub,
        email: `${sub}@example.com`,
        email_verified: true,
      }),
    }),
    ttl: { ClientCredentials: (_, __, client) => (client.clientId === "short-lived" ? 1 : 600) },
    features: {
      clientCredentials: { enabled: true },
      resourceIndicators: {
        enabled: true,
        getResourceServerInfo: (_, audience) => ({ audience, scope: "", accessTokenFormat: "jwt" }),
      },
    },
  }).callback();
}

let handle = provider();
server.on("request", (request, response) => {
  const { pathname, searchParams } = new URL(request.url, issuer);
  if (pathname !== "/rotate") return handle(request, response);
  handle = provider(searchParams.get("method"));
  response.end();
});
console.log(`issuer ${issuer}`);
