"""One module per output format.

Each has `render(result)`. It may have `compare(before, after)`, and `render_several(results)` for one
document that covers many results.
"""
