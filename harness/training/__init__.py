"""The training protocol: data, epochs, stopping rules, folds, parents and source treebanks."""
