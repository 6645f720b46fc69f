"""Studies episodes and proposes changes to memory. It never releases one."""
