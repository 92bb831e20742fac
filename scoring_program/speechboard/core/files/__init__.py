"""Reading archives, tables and documents, and writing files safely."""
