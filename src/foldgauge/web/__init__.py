"""The web server. It keeps uploads, queues jobs, and runs the command on them."""
