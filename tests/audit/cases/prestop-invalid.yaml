one handler: {finds: nothing}
two handlers:
  hook: {sleep: {seconds: 5}, exec: {command: [sleep, "20"]}}
  finds: error
  says: more than one handler (exec and sleep)
a command with no exec around it: {hook: {command: [sleep, "5"]}, finds: error, says: has no handler}
an exec with no command: {hook: {exec: {}}, finds: error, says: exec with no command}
