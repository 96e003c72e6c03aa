"""Running jobs: the scheduler, child processes, the cluster and progress."""
