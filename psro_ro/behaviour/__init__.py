"""What the players do under a solution, as plain data: figures by name, and sentences."""
