"""What models read: the passage for each cell of an item, its cached encoder vector, and the posts to reply to."""
