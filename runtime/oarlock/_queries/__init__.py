"""What is installed, what a device supports and where a program would run. Nothing here opens a device."""
