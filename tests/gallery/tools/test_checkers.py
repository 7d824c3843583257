from gallery.tools.checkers import passing

REPLY = """1. Import it:
   ```python
   import math
   ```
2. Define it:
   ```python
   def root(x):
       return math.sqrt(x)
   ```
3. Use it:
   ```python
   print(root(input()))
   ```
"""


def test_code_is_gathered_from_a_reply_in_steps():
    assert passing([("root(9)", "3")])("", REPLY) == {"root(9) returned 3.0": True}
