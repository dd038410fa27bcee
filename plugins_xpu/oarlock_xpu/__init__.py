"""A simulated accelerator for Oarlock, as strict as hardware."""
