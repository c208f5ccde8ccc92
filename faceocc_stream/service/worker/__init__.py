"""What runs in a camera's process and in a recogniser's."""
