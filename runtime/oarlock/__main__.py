from oarlock_core.names import lent

lent("cli", "main")(prog_name="oarlock")
