// A certified OpenID provider with one client, at which "ann" has verified her address and anyone else has not.
// Usage: node openid.js PORT CALLBACK

import process from "node:process";
import Provider from "oidc-provider";

const [port, callback] = process.argv.slice(2);

new Provider(`http://127.0.0.1:${port}`, {
  clients: [{ client_id: "arena", client_secret: "a&b c", redirect_uris: [callback] }],
  claims: { email: ["email", "email_verified"] },
  pkce: { required: () => true },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, email: "ann@firm.example", email_verified: sub === "ann" }) }),
}).listen(Number(port), "127.0.0.1");
