# A workload is judged together with its Services and budgets, which may be in files that did not change.
# So the hooks read whole folders: name yours in `args`.
- id: lastcall-audit
  name: lastcall audit
  description: Find what makes a Kubernetes deploy drop requests.
  entry: lastcall audit
  args: [.]
  language: python
  language_version: python3.14
  types_or: [yaml, json]
  pass_filenames: false

- id: lastcall-fix
  name: lastcall fix
  description: Make the fixes that are safe without knowing the application.
  entry: lastcall fix --write
  args: [.]
  language: python
  language_version: python3.14
  types_or: [yaml, json]
  pass_filenames: false
