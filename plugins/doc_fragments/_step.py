"""Documentation that the private modules share, which each take one step of a run."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  step:
    description: The step's name.
    type: str
    required: true
  request:
    description: What the step needs, as JSON. In check mode it says to change nothing.
    type: str
    required: true
"""
