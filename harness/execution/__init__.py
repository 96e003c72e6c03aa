"""From options to jobs, and running them: child processes, the cluster, progress."""
