"""Only runs the module. Without an action of its name, ansible-core 2.16 warns of the leading underscore."""

from __future__ import annotations

from ansible.plugins.action.normal import ActionModule

__all__ = ["ActionModule"]
