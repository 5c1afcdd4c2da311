"""What the named functions are made of: views, the map kernel, and work that is put off."""
