"""How the kubelet stops a container."""

DEFAULT_GRACE = 30
# However much of the grace period a hook takes, this long is left between the two signals.
LEAST_GRACE = 2
# It counts a hook's time, and reports an exit, in whole seconds.
ROUNDING = 1
# So an exit that is reported this long before the deadline may have come at it.
AT_DEADLINE_SECONDS = ROUNDING + 0.5
# The exit codes of a process that SIGKILL or SIGTERM ended.
KILLED, ENDED_BY_SIGTERM = 137, 143
