"""How long a deleted pod still gets new requests, where nobody has measured it."""

# The EndpointSlice controller must hear of the deletion, kube-proxy waits up to a second (`minSyncPeriod`),
# and then it writes its rules. On a busy cluster each of these steps takes about a second.
KUBE_PROXY_LAG = 3
# An ingress controller, a gateway or a mesh batches changes, and then pushes them to its proxies.
PROXY_LAG = 5
# A load balancer that knows only nodes waits for two failed health checks, usually 10 s apart.
NODE_CHECK_LAG = 25
# What users report for the deregistration of an `ip` target.
AWS_LAG = 25
# Google's advice for a preStop hook behind network endpoint groups.
GKE_LAG = 60
# gRPC's DNS resolvers ask again at most this often, and CoreDNS as kubeadm sets it up caches for as long.
DNS_LAG = 30
