/* Preloaded into slurmd when the cluster runs without root. Changes of identity report success
 * and do nothing, so every job runs as the person who started the cluster. It grants nothing. */
#define SUCCEED(name) int name() { return 0; }

SUCCEED(setuid)
SUCCEED(seteuid)
SUCCEED(setreuid)
SUCCEED(setresuid)

SUCCEED(setgid)
SUCCEED(setegid)
SUCCEED(setregid)
SUCCEED(setresgid)

SUCCEED(setgroups)
SUCCEED(initgroups)

SUCCEED(chown)
SUCCEED(fchown)
SUCCEED(lchown)
SUCCEED(fchownat)
