"""Running unattended: serving, schedules, automations and the doctor."""
