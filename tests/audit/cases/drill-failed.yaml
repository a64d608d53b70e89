it passed: {drill: {verdict: pass, dropped: 0}, finds: nothing}
it failed: {drill: {verdict: fail, dropped: 12, cause: cut-in-flight}, finds: error, says: 12 of 900 requests}
it failed and has changed since:
  {drill: {verdict: fail, dropped: 12, earlierRelease: true}, finds: warning, says: failed before this release}
