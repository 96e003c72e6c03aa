"""Speed measurements on real data, run by `invoke bench`."""
