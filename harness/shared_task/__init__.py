"""What a task's organisers and participants do, and merging a co-author's runs."""
