// Loopback ports for servers whose address must be known long before they start.
import { once } from "node:events";
import { createServer } from "node:net";

// Below the sandbox's ports, and below the range from which the kernel gives ports to others.
const FIRST_PORT = 12_000;
const LAST_PORT = 19_999;

/** Returns a server on the port, or null if the port is taken. */
async function tryToListen(port) {
  const server = createServer().listen(port, "127.0.0.1");

  try {
    await once(server, "listening");
    return server;
  } catch (error) {
    if (error.code === "EADDRINUSE") return null;
    throw error;
  }
}

/** Test files run side by side. Holding the port below this one tells the others that it is taken. */
export async function freePort() {
  for (let port = FIRST_PORT + 1; port <= LAST_PORT; port += 2) {
    const claim = await tryToListen(port - 1);
    if (!claim) continue;

    // The claim lasts as long as this process, but must not keep it alive.
    claim.unref();

    const trial = await tryToListen(port);
    if (trial) {
      await once(trial.close(), "close");
      return port;
    }
  }

  throw new Error(`no port from ${FIRST_PORT} to ${LAST_PORT} is free on 127.0.0.1`);
}
