no pod was seen to stop: {finds: nothing}
every stop was clean: {seen: [], finds: nothing}
killed at the deadline:
  {seen: [{cause: killed-at-deadline, container: web}], finds: error, says: in 9 of the last 10 stops}
the only stop so far: {seen: [{cause: hook-failed, pods: 1, of: 1}], finds: error, says: in the last stop}
ended before the assumed routing lag: {seen: [{cause: closed-while-routed}], finds: warning, says: "03:04:05 UTC"}
a drill showed that routing is quicker:
  {seen: [{cause: closed-while-routed}], drill: {verdict: pass, dropped: 0}, finds: nothing}
a drill does not excuse a kill:
  {seen: [{cause: killed-at-deadline}], drill: {verdict: pass, dropped: 0}, finds: error, says: killed-at-deadline}
