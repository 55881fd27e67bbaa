"""How often the identity gate accepts the wrong person, and halts on the right one."""
