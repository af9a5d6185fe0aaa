"""What people read: descriptions and reports."""
