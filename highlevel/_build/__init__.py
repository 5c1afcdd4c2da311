"""What a kernel is and takes: builds, reflection and signatures."""
