"""Reading recipes, loading plug-ins and ordering stages."""
