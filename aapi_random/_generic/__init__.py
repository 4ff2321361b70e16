"""What the generic path shares. It uses the Array API standard alone, on any namespace."""
