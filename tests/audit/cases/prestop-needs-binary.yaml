a native sleep: {container: {image: gcr.io/distroless/static}, finds: nothing}
an image that may have sleep: {hook: [sleep, "5"], finds: info, says: a slimmer image}
nothing better before 1.30: {hook: [sleep, "5"], version: [1, 29], finds: nothing}
a distroless image: {hook: sleep 5, container: {image: "shop/web:1-distroless"}, finds: warning, says: "`sh`"}
its debug variant: {hook: "sleep 5; /drain", container: {image: "gcr.io/distroless/base:debug"}, finds: nothing}
the image's own program: {hook: [/app, drain], container: {image: "web:distroless"}, finds: nothing}
one word: {hook: [sleep 5], finds: error, says: one list item}
a variable without a shell: {hook: [sleep, $(WAIT)], env: {WAIT: 5}, finds: error, says: Nothing expands variables}
CoreDNS has no sleep:
  {container: {image: "coredns/coredns:1.11.3"}, hook: [sleep, "5"], finds: warning, says: its image has none}
a server's command in one item: {hook: {exec: {command: [nginx -s quit]}}, finds: error, says: one list item}
a path and its options in one item:
  hook: {exec: {command: [/usr/sbin/nginx -s quit]}}
  finds: error
  says: one list item
a path with a space: {hook: {exec: {command: [/opt/my app/stop]}}, finds: nothing}
