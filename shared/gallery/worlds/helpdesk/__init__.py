"""A shop's help desk: tickets about orders, what was decided for each, and a policy for replies."""

from gallery.worlds.helpdesk.policy import POLICY, violations
from gallery.worlds.helpdesk.tickets import Ticket, tasks

__all__ = ["POLICY", "Ticket", "tasks", "violations"]
